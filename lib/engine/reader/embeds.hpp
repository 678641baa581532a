#pragma once

#include "lib/engine/reader/row_errors.hpp"
#include "lib/engine/routing/route_plan.hpp"
#include "lib/source/query.hpp"

namespace tailrace {

// What the embeds add to one object.
struct Embedded {
  std::string members;  // "a":{},"b":[]
  size_t rows = 0;
  std::string fault;  // Why there can be no document.
};

// Reads the embeds of the root rows with these keys. Each embed takes one query per 1,000 outer rows, which
// siblings may share. The server does the joins, so its own rules of equality apply. Returns nothing if there are
// several roots, and together they take more than `budget_bytes`.
std::optional<std::vector<Embedded>> read_embeds(Database& database, RowErrors& errors, const RoutePlan& plan,
                                                 const std::vector<Tuple>& keys, size_t budget_bytes);

}  // namespace tailrace
