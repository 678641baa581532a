#include "lib/source/poll/last_value.hpp"

#include "lib/source/derived_tables.hpp"
#include "lib/source/query.hpp"
#include "lib/source/sql_text.hpp"

namespace tailrace::polling {

std::string rows_after(const Database& database, const Rule& rule, const Table& table, const std::string& literal) {
  const auto quote = [&](std::string_view name) { return database.quote(name); };
  const SqlText text = SqlText{rule.query, database.dialect()}.for_table(table.name, quote);
  return relation_of_select(database, table, text.with({{kLastValue, literal}}));
}

std::optional<SetupError> doubt_about_query(const Rule& rule, query::Dialect dialect) {
  if (!SqlText{rule.query, dialect}.without_lower_bounds().parameters().contains(kLastValue)) return std::nullopt;
  return SetupError{
      line_of_rows(rule) + ": :sql_last_value starts at 0 or 1970-01-01, so rows at or below that may be left out",
      "if there can be such rows, write the condition as `column > :sql_last_value`"};
}

}  // namespace tailrace::polling
