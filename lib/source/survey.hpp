// Finds the tables that the rules need.
#pragma once

#include "lib/base/errors.hpp"
#include "lib/source/database.hpp"
#include "lib/source/table_needs.hpp"

namespace tailrace {

// Returns the tables whose changes matter: those in `names` that have a rule, and the tables that they embed. With
// `cascades`, it adds every table from which a foreign key can cascade to these.
Catalog select_tables(const TableNeeds& needs, const std::vector<TableName>& names, const TableFinder& find,
                      bool cascades);

// Calls select_tables() with the tables that the source has now.
Catalog survey(const TableNeeds& needs, Database& database, bool cascades);

// The warning for a rule whose pattern matches no table.
SetupError nothing_matches(const Rule& rule);

// Throws SetupError for a rule whose table is neither in `tables` nor was `followed` before. For a rule with a
// pattern it only warns.
void require_named_tables(const TableNeeds& needs, const Catalog& tables, const std::set<TableName>& followed,
                          Database& database);

}  // namespace tailrace
