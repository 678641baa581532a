// PostgreSQL's types, and their values as cells and as SQL.
#pragma once

#include "lib/source/postgres/connection.hpp"
#include "protocol/buffer.hpp"
#include "protocol/schema.hpp"

namespace tailrace::postgres {

std::string quote_name(std::string_view name);
std::string quote_name(const TableName& name);
// The literal means the same under any server setting. `text` must have no NUL.
std::string quote_text(std::string_view text);

// Returns a nameless column if the type is built in and has an equivalent in MySQL.
std::optional<Column> built_in_column(unsigned type, int modifier);
// Like built_in_column(), for any type. A domain counts as its underlying type.
Column column_of_type(Connection& connection, unsigned type, int modifier);

// A value that the server printed, as a cell's text. It is a view into `printed` or `scratch`.
std::string_view spell_as_cell(const Column& column, std::string_view printed, Buffer& scratch);

// See Database::literal. If it cannot tell by itself whether the type accepts the text, it asks the server.
std::optional<std::string> typed_literal(Connection& connection, const Column& column, std::string_view text);

}  // namespace tailrace::postgres
