// PostgreSQL's types, and their values as cells and as SQL.
#pragma once

#include "lib/source/postgres/connection.hpp"
#include "protocol/buffer.hpp"
#include "protocol/schema.hpp"

namespace tailrace::postgres {

std::string quote_name(std::string_view name);
std::string quote_name(const TableName& name);
// Means the same under any setting of the server's. `text` has no NUL.
std::string quote_text(std::string_view text);

// A nameless column of a type that is built in and has a twin in MySQL.
std::optional<Column> built_in_column(unsigned type, int modifier);
// The same for any type. A domain counts as the type beneath it.
Column column_of_type(Connection& connection, unsigned type, int modifier);

// A value that the server printed, as a cell's text. It is a view into `printed` or `scratch`.
std::string_view spell_as_cell(const Column& column, std::string_view printed, Buffer& scratch);

// See Database::literal. It asks the server where it cannot tell by itself whether the type takes the text.
std::optional<std::string> typed_literal(Connection& connection, const Column& column, std::string_view text);

}  // namespace tailrace::postgres
