// Describes a rule's SQL as a derived table. The server tells the columns, and protocol/query reads the structure.
#pragma once

#include "lib/model/inputs.hpp"
#include "lib/source/database.hpp"

namespace tailrace {

// `stored` gives the stored tables. Each function returns a table even if its derivation holds a refusal.

// The rows of the rule's query, or of the view `name`. Their key is the rule's `id`.
std::shared_ptr<const Table> derive_rows(Database& database, const Rule& rule, const TableName& name,
                                         const TableFinder& stored);
// A column for each computed field that has SQL.
std::shared_ptr<const Table> derive_expressions(Database& database, const Shape& shape, const Table& table,
                                                const std::string& scope, const TableFinder& stored);
std::shared_ptr<const Table> derive_ids(Database& database, const WatchedTable& watch, const Table& watched,
                                        const std::string& scope);

// A watch's SELECT for one row of the watched table. A parameter that `values` lacks is NULL.
std::string ids_for_row(const Database& database, const Derivation& watch, const Table& watched,
                        const std::map<std::string, std::string>& values);

// The config's line of a rule's query, or of the name of its view.
std::string line_of_rows(const Rule& rule);

}  // namespace tailrace
