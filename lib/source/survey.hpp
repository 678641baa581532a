// Finds the tables that the rules need.
#pragma once

#include "lib/base/errors.hpp"
#include "lib/source/describer.hpp"
#include "lib/source/table_needs.hpp"

namespace tailrace {

Describer describer_for(const TableNeeds& needs, Database& database);

// Returns the tables whose changes matter: those in `names` that have a rule, and all that their rules read. With
// `cascades`, it adds every table from which a foreign key can cascade to these. If `stored` is given, it takes the
// describer's place for stored tables.
Catalog select_tables(const TableNeeds& needs, const std::vector<TableName>& names, Describer& describer, bool cascades,
                      const TableFinder& stored = {});

// Calls select_tables() with the tables that the source has now.
Catalog survey(const TableNeeds& needs, Database& database, bool cascades);

// The warning for a rule whose pattern matches no table.
SetupError nothing_matches(const Rule& rule);

// Throws SetupError for a rule whose table is neither in `tables` nor was `followed` before. For a rule with a
// pattern it only warns.
void require_named_tables(const TableNeeds& needs, const Catalog& tables, const std::set<TableName>& followed,
                          Database& database);

}  // namespace tailrace
