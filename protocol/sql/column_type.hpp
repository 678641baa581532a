// MySQL's column types: their names, their sizes, and which type changes keep all values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/schema.hpp"
#include "protocol/sql/lexer.hpp"

namespace tailrace::sql {

// CHARACTER SET and COLLATE as a column or a table states them, in lower case.
struct Encoding {
  // Takes one such clause if it is next.
  bool accept(Lexer& in);
  bool given() const { return charset || !collation.empty(); }

  std::optional<std::string> charset;
  std::string collation;  // May lack the character set's name in front, as "bin" and "uca1400_ai_ci" do.
};

// A column as a statement gives it, before the table's defaults are known.
struct ColumnDefinition {
  Column column;
  Encoding encoding;
  bool has_default = false;  // Other than NULL.
  bool rounds = false;       // FLOAT(M,D) or DOUBLE(M,D).
};

// Reads a type with its length or labels.
void read_type(Lexer& in, ColumnDefinition& definition);

bool has_charset(const Column& column);

// `charset` and `collation` hold the defaults on entry. It overwrites them with what was stated.
void resolve(const Encoding& stated, std::string& charset, std::string& collation);

// Returns the column as the server would create it in this table, with the table's defaults applied.
Column settle(const ColumnDefinition& definition, const Table& table);

// Converts as CONVERT TO CHARACTER SET does, which picks a larger TEXT type if the new characters are wider.
void convert(Column& column, const std::string& charset, const std::string& collation);

// Whether every value of the first column reads the same once it is stored in the second.
bool keeps_values(const Column& from, const Column& to);

}  // namespace tailrace::sql
