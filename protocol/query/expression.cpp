#include "protocol/query/expression.hpp"

#include <charconv>

#include "protocol/query/keywords.hpp"
#include "protocol/query/limits.hpp"
#include "protocol/query/parser.hpp"

namespace tailrace::query {
namespace {

// Reads a.b.c or a.*, and moves past it.
syntax::Name read_name(const Text& text, size_t& at) {
  syntax::Name name{{text.name(at++)}};
  for (; !name.star && text.is(at, ".") && (text.is_name(at + 1) || text.is(at + 1, "*")); at += 2) {
    name.star = text.is(at + 1, "*");
    if (!name.star) name.parts.push_back(text.name(at + 1));
  }
  return name;
}

std::shared_ptr<const syntax::Query> parse_subquery(const Text& text, size_t opening, size_t& depth) {
  return std::make_shared<const syntax::Query>(parse_query(text, text.inside(opening), depth));
}

void note_call(const Text& text, const syntax::Name& name, size_t opening, syntax::Expressions& found) {
  const size_t size = name.parts.size();
  const std::string function = lower_case(name.parts.back());
  found.functions.insert({size > 1 ? name.parts[size - 2] : "", function});
  size_t next = text.after(opening);
  if (text.is(next, "filter")) next = text.after(next + 1);
  if (is_among(function, keywords::kAggregates) && !text.is(next, "over")) found.aggregates = true;
}

// Handles the name at this place, and returns the place where the scan goes on.
size_t scan_name(const Text& text, const size_t first, syntax::Expressions& found) {
  size_t at = first;
  syntax::Name name = read_name(text, at);
  if (text.is(first, "select table")) {
    if (!text.is(first - 1, "as")) text.fail(first);
  } else if (text.is(first, "over") && text.is(first - 1, ") nulls first last")) {
    if (text.is(at, "(")) found.windows.push_back(parse_window(text, text.inside(at)));
    if (text.is_name(at)) found.windows.push_back({text.name(at)});
  }
  // A type, an alias, a collation or a field of a composite value.
  if (text.is(first - 1, text.mysql() ? "as collate" : "as collate :: .")) return at;
  if (text.is(at, "(")) {
    if (text.is(first, keywords::kBeforeBracket)) return at;
    note_call(text, name, at, found);
    // In f((SELECT ...) ORDER BY a), the outer brackets are the call's.
    return text.is(at + 1, "(") ? at + 1 : at;
  }
  if (text.is(first, keywords::kClock)) found.functions.insert({"", lower_case(name.parts[0])});
  found.mentions.push_back(std::move(name));
  return at;
}

// The parts between the ANDs, or the whole range if another operator may bind more loosely.
std::vector<Range> conjuncts_of(const Text& text, const Range range) {
  std::vector<Range> parts;
  size_t from = range.from;
  size_t open_cases = 0;
  size_t open_betweens = 0;
  for (size_t at = range.from; at < range.to; at = text.after(at)) {
    if (text.is(at, "case")) {
      ++open_cases;
    } else if (text.is(at, "end")) {
      // MySQL allows a column of this name, and then it is not known where a CASE ends.
      if (open_cases-- == 0) return {range};
    } else if (open_cases > 0) {
      continue;
    } else if (text.is(at, text.mysql() ? "or xor || ," : "or ,")) {
      return {range};
    } else if (text.is(at, "between")) {
      ++open_betweens;
    } else if (text.is(at, "and") && open_betweens > 0) {
      --open_betweens;
    } else if (text.is(at, text.mysql() ? "and &&" : "and")) {
      parts.push_back({from, at});
      from = at + 1;
    }
  }
  parts.push_back({from, range.to});
  return parts;
}

std::optional<syntax::Name> compared_column(const Text& text, Range range) {
  range = text.without_brackets(range);
  const bool cast = !text.mysql() && range.size() > 2 && text.is(range.to - 2, "::") && text.is(range.to - 1, "text");
  auto name = bare_name(text, {range.from, range.to - (cast ? 2 : 0)});
  if (!name || name->star) return std::nullopt;
  name->cast_to_text = cast;
  return name;
}

void scan_conjunct(const Text& text, const Range range, size_t& depth, syntax::Expressions& found) {
  size_t sign = range.from;
  while (sign < range.to && !text.is(sign, "= in")) sign = text.after(sign);
  const Range left{range.from, sign};
  const size_t opening = sign + (text.is(sign, "=") ? 2 : 1);
  const bool is_membership = sign < range.to && (text.is(sign, "in") || text.is(sign + 1, "any some")) &&
                             text.opens_query(opening) && text.after(opening) == range.to;
  if (is_membership) {
    // Only one pair of brackets makes a row, and NOT (a, b) is none.
    syntax::Membership membership{.query = parse_subquery(text, opening, depth)};
    const bool is_row = text.is_bracketed(left) && !text.opens_query(left.from);
    for (const Range part : is_row ? text.split(text.inside(left.from)) : std::vector{left}) {
      membership.columns.push_back(compared_column(text, part));
    }
    found.memberships.push_back(std::move(membership));
  } else if (sign < range.to && text.is(sign, "=")) {
    auto one = compared_column(text, left);
    auto other = compared_column(text, {sign + 1, range.to});
    if (one && other) found.equalities.emplace_back(std::move(*one), std::move(*other));
  }
  scan_expression(text, is_membership ? left : range, depth, found);
}

}  // namespace

void scan_expression(const Text& text, Range range, size_t& depth, syntax::Expressions& found) {
  for (size_t at = range.from; at < range.to;) {
    if (text.opens_query(at)) {
      found.subqueries.push_back(parse_subquery(text, at, depth));
      at = text.after(at);
    } else if (text.is_name(at)) {
      at = scan_name(text, at, found);
    } else {
      // The slices tags[:n] and tags[1 :n] look like parameters.
      if (!text.mysql() && text.token(at).kind == Token::Kind::parameter && !text.is(at - 1, "= ( ,")) {
        found.mentions.push_back({{lower_case(text.token(at).text.substr(1))}, text.is(at + 1, ".")});
      }
      ++at;
    }
  }
}

void scan_condition(const Text& text, Range range, size_t& depth, syntax::Expressions& found) {
  // A server prints a view with brackets around each AND, so these are not counted as nesting.
  for (std::vector<Range> waiting{range}; !waiting.empty();) {
    const Range next = text.without_brackets(waiting.back());
    waiting.pop_back();
    const std::vector<Range> parts = conjuncts_of(text, next);
    if (parts.size() == 1) {
      scan_conjunct(text, next, depth, found);
    } else {
      waiting.insert(waiting.end(), parts.rbegin(), parts.rend());
    }
  }
}

std::optional<syntax::Name> bare_name(const Text& text, Range range) {
  range = text.without_brackets(range);
  size_t at = range.from;
  if (range.size() == 1 && text.is(at, "*")) return syntax::Name{.star = true};
  if (!text.is_name(at) || text.is(at, keywords::kReserved) || text.is(at, keywords::kClock) ||
      text.is(at, text.mysql() ? keywords::kReservedByMysql : keywords::kReservedByPostgres)) {
    return std::nullopt;
  }
  syntax::Name name = read_name(text, at);
  return at == range.to ? std::optional{std::move(name)} : std::nullopt;
}

std::vector<syntax::Term> parse_terms(const Text& text, Range range) {
  std::vector<syntax::Term> terms;
  for (Range part : text.split(range)) {
    if (part.size() > 1 && text.is(part.to - 1, "asc desc")) --part.to;
    syntax::Term& term = terms.emplace_back(syntax::Term{compared_column(text, part)});
    const std::string_view digits = text.token(part.from).text;
    if (part.size() == 1 && digits.find_first_not_of("0123456789") == std::string_view::npos) {
      std::from_chars(digits.data(), digits.data() + digits.size(), term.ordinal);
    }
  }
  return terms;
}

syntax::Window parse_window(const Text& text, Range range) {
  constexpr std::string_view kAfterPartition = "order rows range groups";
  if (!text.is(range.from, "partition")) {
    return {text.is_name(range.from) && !text.is(range.from, kAfterPartition) ? text.name(range.from) : ""};
  }
  if (!text.is(range.from + 1, "by")) text.fail(range.from);
  // The frame's words may also be columns, as in `a + rows`, and what is left of such a term is no bare column.
  size_t end = range.from + 2;
  while (end < range.to && !text.is(end, kAfterPartition)) end = text.after(end);
  syntax::Window window{.partition = parse_terms(text, {range.from + 2, end})};
  for (syntax::Term& term : window.partition) term.ordinal = 0;
  return window;
}

}  // namespace tailrace::query
