#pragma once

#include <string>

#include "lib/config/rule.hpp"

namespace tailrace {

// Returns sixteen hex digits that change with any setting that affects the rule's documents, their ids or their index,
// and with nothing else. Checkpoints store it, so every release must give the same digits for the same rule.
std::string fingerprint(const Rule& rule, const std::string& timezone);

}  // namespace tailrace
