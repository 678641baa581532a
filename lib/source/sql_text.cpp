#include "lib/source/sql_text.hpp"

#include <algorithm>

#include "lib/config/rule.hpp"

namespace tailrace {
namespace {

using Kind = query::Token::Kind;

constexpr auto kIsBlank = [](const auto& token) { return token.kind == Kind::blank; };

// What may follow a comparison, and cannot be a part of its right side.
bool ends_comparison(std::string_view token) {
  constexpr std::string_view kEndings[]{")",     "and",  "or",   "order", "group", "having", "union",
                                        "where", "join", "left", "right", "inner", "cross",  "then"};
  return std::ranges::any_of(kEndings, [&](auto word) { return equal_ignoring_case(token, word); });
}

bool limits_rows(std::string_view token, query::Dialect dialect) {
  const auto is = [&](std::string_view word) { return equal_ignoring_case(token, word); };
  return is("limit") || is("fetch") || (dialect == query::Dialect::other && (is("top") || is("rownum")));
}

}  // namespace

SqlText::SqlText(std::string_view sql, query::Dialect dialect) : dialect_{dialect} {
  auto tokens = query::tokenize(sql, dialect);
  while (!tokens.empty() && (kIsBlank(tokens.back()) || tokens.back().text == ";")) tokens.pop_back();
  int depth = 0;
  std::string_view previous;
  for (const query::Token& token : tokens) {
    if (token.text == "(") ++depth;
    if (token.text == ")") --depth;
    is_enclosed_ &= depth >= 0 && token.text != ";";
    if (depth == 0 && previous != ".") is_limited_ |= limits_rows(token.text, dialect);
    pieces_.push_back({token.kind, std::string{token.text}});
    previous = token.text;
  }
  is_enclosed_ &= depth == 0;
}

std::set<std::string> SqlText::parameters() const {
  std::set<std::string> names;
  for (const auto& [kind, text] : pieces_) {
    if (kind == Kind::parameter) names.insert(text.substr(1));
  }
  return names;
}

// Returns the index of the > or >= if this parameter is that operator's whole right side.
std::optional<size_t> SqlText::operator_of_lower_bound(size_t parameter) const {
  const auto at = pieces_.begin() + static_cast<ptrdiff_t>(parameter);
  const auto before = std::find_if_not(std::make_reverse_iterator(at), pieces_.rend(), kIsBlank);
  const auto after = std::find_if_not(at + 1, pieces_.end(), kIsBlank);
  if (before == pieces_.rend() || (before->text != ">" && before->text != ">=")) return std::nullopt;
  if (after != pieces_.end() && !ends_comparison(after->text)) return std::nullopt;
  return pieces_.rend() - before - 1;
}

SqlText SqlText::without_lower_bounds() const {
  SqlText result = *this;
  for (size_t at = 0; at < pieces_.size(); ++at) {
    if (const auto comparison = pieces_[at].text == ":" + kLastValue ? operator_of_lower_bound(at) : std::nullopt) {
      result.pieces_[*comparison] = {Kind::word, " IS"};
      result.pieces_[at] = {Kind::word, " NOT NULL"};
    }
  }
  return result;
}

SqlText SqlText::without_order() const {
  SqlText result = *this;
  int depth = 0;
  for (size_t at = pieces_.size(); at-- > 0 && !is_limited_;) {
    const std::string& text = pieces_[at].text;
    depth += text == ")" ? 1 : text == "(" ? -1 : 0;
    if (depth == 0 && equal_ignoring_case(text, "offset")) break;
    if (depth == 0 && equal_ignoring_case(text, "order")) result.pieces_.resize(at);
  }
  return result;
}

SqlText SqlText::for_table(const TableName& table, const std::function<std::string(std::string_view)>& quote) const {
  SqlText result = *this;
  for (auto& [kind, text] : result.pieces_) {
    if (kind != Kind::word && kind != Kind::quoted_name) continue;
    const std::string name = query::name_of({kind, text}, dialect_);
    if (const std::string filled = expand_id_prefix(name, table); filled != name) text = quote(filled);
  }
  return result;
}

// A value goes in parentheses, so that its minus sign cannot form "--" with an earlier one.
std::string SqlText::with(const std::map<std::string, std::string>& values) const {
  std::string sql;
  for (const auto& [kind, text] : pieces_) {
    const auto value = kind == Kind::parameter ? values.find(text.substr(1)) : values.end();
    sql += value != values.end() ? "(" + value->second + ")" : text;
  }
  return sql;
}

}  // namespace tailrace
