#pragma once

#include <string>

#include "lib/config/rule.hpp"

namespace tailrace {

// Sixteen hex digits that change with whatever shapes the rule's documents, their ids or their index, and with
// nothing else. Checkpoints store it, so every release must give the same for the same rule.
std::string fingerprint(const Rule& rule, const std::string& timezone);

}  // namespace tailrace
