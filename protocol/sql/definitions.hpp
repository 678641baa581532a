// The grammar that CREATE TABLE, ALTER TABLE and CREATE INDEX share. Each function adds what it reads to `out`.
#pragma once

#include "protocol/sql/alteration.hpp"
#include "protocol/sql/lexer.hpp"

namespace tailrace::sql {

// A name, a type, attributes, and FIRST or AFTER. `clause` holds what came before them.
void read_column(Lexer& in, Alteration::ColumnClause clause, Alteration& out);

// A key, a foreign key, a check or a period, if one is next.
bool accept_constraint(Lexer& in, Alteration& out);

// Columns and constraints between parentheses.
void read_elements(Lexer& in, bool conditional, Alteration& out);

// The parts of a key between parentheses, and the options after them.
void read_key_parts(Lexer& in, Alteration::KeyClause clause, Alteration& out);

// One table option, if one is next.
bool accept_table_option(Lexer& in, Alteration& out);

// What follows the name in a CREATE TABLE.
Table read_table(Lexer& in, const TableName& name);

}  // namespace tailrace::sql
