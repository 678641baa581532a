#pragma once

#include "protocol/sql/lexer.hpp"
#include "protocol/sql/statement.hpp"

namespace tailrace::sql {

// Reads the clauses that follow the name in an ALTER TABLE. `ignore` is ALTER IGNORE. Throws DecodeError.
Effects read_alter_table(Lexer& in, const TableName& name, bool ignore);

// MariaDB's WAIT n or NOWAIT, which may follow a table's name in any DDL.
void skip_lock_wait(Lexer& in);

}  // namespace tailrace::sql
