// Rules' queries and views as tables, so that the engine needs to know of neither.
#pragma once

#include "lib/source/database.hpp"

namespace tailrace::polling {

// Adds a table for each of these rules that has a query or names a view. Its key is the rule's id, and
// :sql_last_value has its first value there. The rules must outlast the result.
std::unique_ptr<Database> with_queries(std::unique_ptr<Database> database, SourceConfig::Vendor vendor,
                                       std::vector<const Rule*> rules);

// What stands after FROM for the rule's query, with `literal` for :sql_last_value.
std::string query_relation(const Database& database, SourceConfig::Vendor vendor, const Rule& rule, const Table& table,
                           std::string_view literal);

}  // namespace tailrace::polling
