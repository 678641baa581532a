// No constraint enforces the key of a view or a query, so the server is asked whether the key is really unique.
#pragma once

#include "lib/engine/reader/stored_rows.hpp"
#include "lib/engine/routing/route_plan.hpp"
#include "lib/source/query.hpp"
namespace tailrace {

// Each throws SetupError if more than one row of the plan's table has the same key, as the server compares keys.
void require_unique_keys(Database& database, const RoutePlan& plan);
// Tests only the keys of these rows, but against the whole table. `are_in_order` says that the rows were chosen and
// sorted by their keys alone.
void require_unique_keys(Database& database, const RoutePlan& plan, StoredRows& rows, bool are_in_order);

bool has_enforced_key(const Database& database, const Table& table);

}  // namespace tailrace
