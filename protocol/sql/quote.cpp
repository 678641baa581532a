#include "protocol/sql/quote.hpp"

#include "protocol/json/write.hpp"

namespace tailrace::sql {

std::string quote_name(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

std::string quote(const TableName& name) {
  return name.database.empty() ? quote_name(name.table) : quote_name(name.database) + '.' + quote_name(name.table);
}

std::string bytes_literal(std::string_view bytes) {
  Buffer digits;
  json::append_hex(bytes, digits);
  return "X'" + std::string{digits.view()} + '\'';
}

std::string text_literal(std::string_view text) { return "_utf8mb4 " + bytes_literal(text); }

}  // namespace tailrace::sql
