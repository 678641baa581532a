#pragma once

#include "lib/engine/routing/route_plan.hpp"
#include "lib/source/query.hpp"

namespace tailrace {

// What the embeds add to one object.
struct Embedded {
  std::string members;  // "a":{},"b":[]
  size_t rows = 0;
  std::string fault;  // Why there can be no document.
};

// Reads the embeds of these roots, with one query for each embed and thousand rows above it. The server joins, so its
// own rules of equality hold. Gives nothing if several roots together take more than `budget_bytes`.
std::optional<std::vector<Embedded>> read_embeds(Database& database, const RoutePlan& plan,
                                                 const std::vector<Tuple>& keys, size_t budget_bytes);

}  // namespace tailrace
