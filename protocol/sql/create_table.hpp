#pragma once

#include <string>
#include <string_view>

#include "protocol/schema.hpp"
#include "protocol/sql/context.hpp"

namespace tailrace::sql {

// Reads a CREATE TABLE in UTF-8, as SHOW CREATE TABLE prints it or as people type it. Throws DecodeError.
// A character set that neither the statement nor the context gives is left empty. `utf8` is written `utf8mb3`.
// The primary key comes first, then unique keys, then the rest.
Table parse_create_table(std::string_view sql, const Context& context);

// A statement that parse_create_table reads back as an equal table, with an empty Context.
std::string render_create_table(const Table& table);

}  // namespace tailrace::sql
