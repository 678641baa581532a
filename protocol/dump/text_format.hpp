#pragma once

#include <string>
#include <vector>

#include "protocol/sql/lexer.hpp"

namespace tailrace::dump {

// How a file holds rows as delimited text, in the terms of LOAD DATA. The defaults are those of INTO OUTFILE.
struct TextFormat {
  enum class Encoding : uint8_t { plain, hex, base64 };
  struct Field {
    std::string column;
    Encoding encoding = Encoding::plain;
  };

  std::string field_end = "\t";
  std::string enclosure;
  std::string escape = "\\";
  std::string line_start;
  std::string line_end = "\n";
  uint32_t header_lines = 0;
  bool escapes_bits = true;   // INTO OUTFILE writes the bytes of a BIT as they are, even a tab.
  std::vector<Field> fields;  // If empty, all columns in the table's order.
  std::string charset;        // Empty if it is not declared.
};

// Reads what follows the table's name in a LOAD DATA statement. Throws DecodeError if it computes values.
TextFormat read_text_format(sql::Lexer& in);

}  // namespace tailrace::dump
