#pragma once

#include "lib/engine/reader/row_page.hpp"
#include "lib/engine/routing/route_plan.hpp"

namespace tailrace {

// A lookup that misses its row would delete the row's document. So the keys and ids among `rows` that the database is
// not sure to find are looked up before any document is made. Throws SetupError if one is missed, although
// `read_again` shows that its row is still there.
void require_findable_keys(Database& database, std::span<const std::shared_ptr<const RoutePlan>> plans,
                           StoredRows& rows, const std::function<RowPage()>& read_again);

}  // namespace tailrace
