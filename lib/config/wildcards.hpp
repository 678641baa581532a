// Advice for names that were written with the wildcards of a shell or of LIKE.
#pragma once

#include <optional>
#include <string>

#include "lib/config/rule.hpp"

namespace tailrace {

// The remedy for a rule that finds no table, if its table or database is written like "tenant_*" or "tenant_%".
std::optional<std::string> wildcard_advice(const Rule& rule);

}  // namespace tailrace
