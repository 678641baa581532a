#pragma once

#include <string>
#include <string_view>

#include "protocol/schema.hpp"

namespace tailrace::sql {

// A name between backticks, which every sql_mode reads the same.
std::string quote_name(std::string_view name);
// `database`.`table`, or `table` alone if the database is empty.
std::string quote(const TableName& name);

// Constants in hex, which no content can break out of. The text must be UTF-8.
std::string bytes_literal(std::string_view bytes);
std::string text_literal(std::string_view text);

}  // namespace tailrace::sql
