#pragma once

#include <string>
#include <string_view>

#include "protocol/schema.hpp"

namespace tailrace::sql {

// A name between backticks, which every sql_mode reads the same.
std::string quote_name(std::string_view name);
// `database`.`table`, or `table` alone where the database is empty.
std::string quote(const TableName& name);

}  // namespace tailrace::sql
