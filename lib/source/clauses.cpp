#include "lib/source/clauses.hpp"

#include <fmt/format.h>

#include "lib/source/sql_text.hpp"

namespace tailrace {
namespace {

// Oracle runs a FETCH as a subquery, and so refuses it if two columns have the same name.
std::string with_own_names(const std::string& columns, query::Dialect dialect) {
  if (columns == "*") return columns;
  std::string named;
  size_t number = 0;
  int depth = 0;
  for (const query::Token& token : query::tokenize(columns, dialect)) {
    depth += token.text == "(" ? 1 : token.text == ")" ? -1 : 0;
    if (depth == 0 && token.text == ",") named += fmt::format(" AS c{}", ++number);
    named += token.text;
  }
  return fmt::format("{} AS c{}", named, ++number);
}

}  // namespace

std::string select_first(const Database& database, const std::string& columns, const std::string& from, size_t count,
                         std::optional<size_t> offset) {
  const Syntax::RowLimit form = database.syntax().row_limit;
  const std::string skip = offset ? fmt::format(" OFFSET {}", *offset) : "";
  if (form == Syntax::RowLimit::limit) return fmt::format("SELECT {} FROM {} LIMIT {}{}", columns, from, count, skip);
  if (form == Syntax::RowLimit::top && !offset) return fmt::format("SELECT TOP {} {} FROM {}", count, columns, from);
  return fmt::format("SELECT {} FROM {}{}{} FETCH FIRST {} ROWS ONLY", with_own_names(columns, database.dialect()),
                     from, skip, offset ? " ROWS" : "", count);
}

std::string order_list(const Database& database, std::span<const SortTerm> terms) {
  const bool is_strict = database.syntax().has_strict_order;
  std::set<std::string_view> seen;
  std::vector<std::string> items;
  for (const auto& [expression, descending] : terms) {
    if (!is_strict || seen.insert(expression).second) items.push_back(expression + (descending ? " DESC" : ""));
  }
  return fmt::to_string(fmt::join(items, ", "));
}

std::string as_subquery(const Database& database, const std::string& select) {
  const bool is_strict = database.syntax().has_strict_order;
  return "(" + (is_strict ? SqlText{select, database.dialect()}.without_order().with() : select) + ")";
}

}  // namespace tailrace
