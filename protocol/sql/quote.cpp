#include "protocol/sql/quote.hpp"

namespace tailrace::sql {

std::string quote_name(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

std::string quote(const TableName& name) {
  return name.database.empty() ? quote_name(name.table) : quote_name(name.database) + '.' + quote_name(name.table);
}

}  // namespace tailrace::sql
