// The tables that a rule's documents are made from. A rule's SQL counts as derived tables, which get made-up names.
#pragma once

#include "lib/model/change.hpp"

namespace tailrace {

// The database of the names that the rule's SQL writes with none. Empty for the session's own.
const std::string& scope_of(const Rule& rule, const TableName& root);

// The derived table of a shape's `computed` and `where_sql`, as applied to `table`.
TableName name_of_expressions(const Shape& shape, const TableName& table, const std::string& scope);
// The derived table of the ids that a watch on `table` gives.
TableName name_of_ids(const WatchedTable& watch, const TableName& table, const std::string& scope);
bool is_made_up(const TableName& name);

// Calls `visit(shape, table)` for the rule and for its embeds at every depth.
void each_shape(const Rule& rule, const TableName& root,
                const std::function<void(const Shape&, const TableName&)>& visit);

// The names of all tables, views and functions that the documents of `root` depend on. `root` is among them only if
// the rule also reads it in another way. It calls `find` for `root`, and for each of those names but the functions.
std::set<TableName> inputs_of(const Rule& rule, const TableName& root, const TableFinder& find);

}  // namespace tailrace
