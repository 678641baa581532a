#pragma once

#include "lib/base/errors.hpp"
#include "lib/engine/index_registry.hpp"
#include "lib/engine/routing/route_plan.hpp"
#include "lib/source/database.hpp"

namespace tailrace {

// The tables whose changes matter, out of `names` and those that `find` knows: the rules' own, the embedded ones and,
// with `cascades`, all from which a foreign key can pass a change on to these.
Catalog select_tables(const Layout& layout, const std::vector<TableName>& names, const TableFinder& find,
                      bool cascades);
// The same, as the source has them now.
Catalog survey(const Layout& layout, Database& database, bool cascades);

TableFinder finder_of(const Catalog& catalog);

// The warning for a rule whose pattern matches no table.
SetupError nothing_matches(const Rule& rule);
// Throws SetupError for a rule that names a table which is not there, unless the roster knows it from before.
// For a pattern it only warns.
void require_named_tables(const Layout& layout, const Catalog& tables, const IndexRegistry::States& known,
                          Database& database);

}  // namespace tailrace
