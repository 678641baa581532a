// Presents rules' queries and views as tables, so that the engine needs no special case for them.
#pragma once

#include "lib/base/errors.hpp"
#include "lib/source/database.hpp"

namespace tailrace::polling {

// Wraps `database`, and adds a table for each rule that has a query or names a view. The table's key is the rule's
// `id`, and it has all rows, whatever :sql_last_value is. The rules must outlive the result.
std::unique_ptr<Database> with_queries(std::unique_ptr<Database> database, SourceConfig::Vendor vendor,
                                       std::vector<const Rule*> rules);

// The SQL to put after FROM for the rule's query, with `literal` for :sql_last_value.
std::string query_relation(const Database& database, SourceConfig::Vendor vendor, const Rule& rule, const Table& table,
                           std::string_view literal);

// Returns a warning if the rule's query uses :sql_last_value in a way that may hide rows from a backfill.
std::optional<SetupError> doubt_about_query(const Rule& rule, SourceConfig::Vendor vendor);

}  // namespace tailrace::polling
