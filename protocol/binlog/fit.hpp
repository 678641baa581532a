// Compares what a TABLE_MAP says of a table with what is known of it from elsewhere.
#pragma once

#include <string>
#include <vector>

#include "protocol/binlog/table_map.hpp"
#include "protocol/schema.hpp"

namespace tailrace::binlog {

// How the two contradict each other; empty if they do not.
std::string misfit(const LoggedTable& logged, const Table& table, bool mariadb);

// The logged places of the two columns that date the rows of a system-versioned table; else empty.
std::vector<size_t> period_places(const LoggedTable& logged, const Table& table);

// As much of a column as the map tells.
Column column_from(const LoggedColumn& logged);

}  // namespace tailrace::binlog
