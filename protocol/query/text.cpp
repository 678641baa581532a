#include "protocol/query/text.hpp"

#include "protocol/query/limits.hpp"
#include "protocol/schema.hpp"

namespace tailrace::query {

bool is_among(std::string_view word, std::string_view choices) {
  if (word.empty()) return false;
  for (size_t at = choices.find(word); at != std::string_view::npos; at = choices.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || choices[at - 1] == ' ') && (end == choices.size() || choices[end] == ' ')) return true;
  }
  return false;
}

Text::Text(std::string_view sql, Dialect dialect) : sql_{sql}, dialect_{dialect} {
  for (const Token& each : tokenize(sql, dialect)) {
    if (each.kind != Token::Kind::blank) entries_.push_back({each});
  }
  while (!entries_.empty() && entries_.back().token.text == ";") entries_.pop_back();
  for (size_t at = 0; at < entries_.size(); ++at) {
    const Token::Kind kind = token(at).kind;
    const bool beside_dot = token(at - 1).text == "." || token(at + 1).text == ".";
    if (kind == Token::Kind::symbol || (kind == Token::Kind::word && !beside_dot)) {
      entries_[at].keyword = lower_case(token(at).text);
    }
    if (kind == Token::Kind::unknown || is(at, "; { }")) fail(at);
    // These carry a value from one row to the next.
    if (mysql() && (is(at, "@") || (is(at, "(") && is(at - 1, "rownum")))) {
      throw Unreadable{"a variable may join any rows"};
    }
  }
  pair_brackets();
}

void Text::pair_brackets() {
  std::vector<size_t> open;
  for (size_t at = 0; at < entries_.size(); ++at) {
    if (is(at, "( [")) open.push_back(at);
    if (!is(at, ") ]")) continue;
    if (open.empty() || is(open.back(), "(") != is(at, ")")) fail(at);
    const size_t first = open.back() + 1;
    Entry& opening = entries_[open.back()];
    open.pop_back();
    opening.closing = at;
    opening.opens_query =
        is(at, ")") && (is(first, "select with table") || (is(first, "values") && is(first + 1, "( row")) ||
                        (opens_query(first) && is(after(first), ") union intersect except order limit offset fetch")));
  }
  if (!open.empty()) fail(open.back());
}

bool Text::is_name(size_t at) const {
  return token(at).kind == Token::Kind::word || token(at).kind == Token::Kind::quoted_name;
}

Range Text::without_brackets(Range range) const {
  while (is_bracketed(range) && !opens_query(range.from)) range = inside(range.from);
  return range;
}

std::vector<Range> Text::split(Range range) const {
  std::vector<Range> parts;
  for (size_t at = range.from; at < range.to; at = after(at)) {
    if (!is(at, ",")) continue;
    parts.push_back({range.from, at});
    range.from = at + 1;
  }
  parts.push_back(range);
  return parts;
}

void Text::fail(size_t at) const {
  const Token::Kind kind = token(at).kind;
  if (kind != Token::Kind::word && kind != Token::Kind::symbol) throw Unreadable{"the SQL is not understood"};
  throw Unreadable{"the SQL is not understood at \"" + std::string{token(at).text} + "\""};
}

}  // namespace tailrace::query
