// The :sql_last_value of a polled query.
#pragma once

#include "lib/source/database.hpp"

namespace tailrace::polling {

// The SQL to put after FROM for the rule's query, with `literal` for :sql_last_value.
std::string rows_after(const Database& database, const Rule& rule, const Table& table, const std::string& literal);

// Returns a warning if the rule's query uses :sql_last_value in a way that may hide rows from a backfill.
std::optional<SetupError> doubt_about_query(const Rule& rule, query::Dialect dialect);

}  // namespace tailrace::polling
