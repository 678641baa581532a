// Compares what a TABLE_MAP says of a table with what is known of it from elsewhere.
#pragma once

#include <string>
#include <vector>

#include "protocol/binlog/table_map.hpp"
#include "protocol/schema.hpp"

namespace tailrace::binlog {

// Returns how the two contradict each other, or "" if they do not.
std::string misfit(const LoggedTable& logged, const Table& table, bool mariadb);

// The logged column numbers of a system-versioned table's row start and row end. Empty for other tables.
std::vector<size_t> period_places(const LoggedTable& logged, const Table& table);

// Makes a column from as much as the TABLE_MAP tells.
Column column_from(const LoggedColumn& logged);

}  // namespace tailrace::binlog
