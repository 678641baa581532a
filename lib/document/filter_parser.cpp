#include <fmt/format.h>

#include <array>
#include <set>

#include "lib/document/filter.hpp"
#include "lib/document/filter_tokens.hpp"
#include "lib/document/number.hpp"
#include "lib/document/object_plan.hpp"

namespace tailrace {
namespace {

using Condition = Filter::Condition;
using Domain = Filter::Domain;
using Operand = Filter::Operand;

struct Operator {
  std::string_view symbol;
  bool if_less, if_equal, if_greater;
};

constexpr Operator kEqual{"=", false, true, false};
constexpr Operator kUnequal{"<>", true, false, true};
constexpr Operator kAtMost{"<=", true, true, false};
constexpr Operator kAtLeast{">=", false, true, true};
constexpr std::array kOperators{kEqual,
                                kUnequal,
                                kAtMost,
                                kAtLeast,
                                Operator{"!=", true, false, true},
                                Operator{"<", true, false, false},
                                Operator{">", false, false, true}};

constexpr std::array kKeywords{"and", "or", "not", "in", "is", "between"};

std::optional<Domain> domain_of(Type type) {
  switch (type) {
    case Type::integer:
    case Type::year:
    case Type::bit:
    case Type::decimal:
    case Type::boolean: return Domain::exact;
    case Type::float32:
    case Type::float64: return Domain::real;
    case Type::date:
    case Type::datetime:
    case Type::timestamp: return Domain::moment;
    case Type::time: return Domain::time;
    case Type::json:
    case Type::geometry:
    case Type::vector: return std::nullopt;
    default: return Domain::bytes;
  }
}

bool is_numeric(Domain domain) { return domain == Domain::exact || domain == Domain::real; }
bool is_string(const Operand& operand) { return !operand.place && operand.type == Type::text; }

const char* example_of(Domain domain) {
  switch (domain) {
    case Domain::bytes: return "text in 'single quotes'";
    case Domain::moment: return "a date such as '2024-02-29' or '2024-02-29 10:00:00'";
    case Domain::time: return "a time such as '10:00:00'";
    default: return "a number";
  }
}

// MySQL's catalog shows a question mark for each character that takes four bytes of UTF-8.
std::string as_in_catalog(std::string_view label) {
  std::string shown;
  for (size_t at = 0; at < label.size();) {
    const bool is_wide = static_cast<uint8_t>(label[at]) >= 0xf0;
    shown += is_wide ? '?' : label[at];
    at += is_wide ? 4 : 1;
  }
  return shown;
}

// Whether an ENUM or SET can have this value. The empty string is an invalid ENUM, and the empty SET.
bool spells_labels(const Column& column, std::string_view text) {
  for (const std::string& label : column.labels) {
    const auto first = column.type == Type::set ? text.substr(0, text.find(',')) : text;
    if (label == first || label == as_in_catalog(first)) text.remove_prefix(std::min(first.size() + 1, text.size()));
  }
  return text.empty();
}

Operand number(std::string text) {
  const Type type = Decimal::parse(text) ? Type::decimal : Type::float64;
  return {.type = type, .text = std::move(text)};
}

Condition around(Condition::Kind kind, Condition part) {
  Condition condition{kind};
  condition.parts.push_back(std::move(part));
  return condition;
}

Condition negated_if(bool negate, Condition condition) {
  if (!negate) return condition;
  return around(Condition::Kind::negation, std::move(condition));
}

}  // namespace

// OR binds weakest, then AND, then NOT.
class Filter::Parser {
 public:
  Parser(std::string_view where, const Table& table, const Origin& origin)
      : tokens_{where, origin}, table_{table}, origin_{origin} {}

  Condition run() {
    Condition condition = any(0);
    if (tokens_.peek().kind != Kind::end) tokens_.expected("AND, OR or its end");
    return condition;
  }

  std::vector<size_t> columns() const { return {places_.begin(), places_.end()}; }
  const std::vector<SetupError>& doubts() const { return doubts_; }

 private:
  using Kind = FilterTokens::Kind;

  template <typename Part>
  Condition series(Condition::Kind kind, std::string_view separator, Part part) {
    Condition condition{kind};
    do condition.parts.push_back(part());
    while (tokens_.accept(separator));
    if (condition.parts.size() > 1) return condition;
    return std::move(condition.parts.front());
  }

  Condition any(int depth) {
    return series(Condition::Kind::any, "OR", [&] { return all(depth); });
  }

  Condition all(int depth) {
    return series(Condition::Kind::all, "AND", [&] { return factor(depth); });
  }

  Condition factor(int depth) {
    if (depth > kMaxDepth) tokens_.fail(fmt::format("nests more than {} deep", kMaxDepth), "use fewer parentheses");
    if (tokens_.accept("NOT")) return negated_if(true, factor(depth + 1));
    if (!tokens_.accept("(")) return predicate();
    Condition inner = any(depth + 1);
    tokens_.expect(")");
    return inner;
  }

  Condition predicate() {
    const Operand left = operand();
    for (const Operator& each : kOperators) {
      if (tokens_.accept(each.symbol)) return comparison(left, each, operand());
    }
    const bool is_test = tokens_.accept("IS");
    const bool negate = tokens_.accept("NOT");
    if (is_test) return negated_if(negate, test(left));
    if (tokens_.accept("IN")) return negated_if(negate, list(left));
    if (tokens_.accept("BETWEEN")) return negated_if(negate, range(left));
    if (negate) tokens_.expected("IN or BETWEEN");
    // A number alone is true unless it is zero.
    if (!left.null && !is_numeric(domain(left))) tokens_.expected("a comparison");
    return comparison(left, kUnequal, number("0"));
  }

  Condition test(const Operand& left) {
    if (tokens_.accept("NULL")) return {.kind = Condition::Kind::is_null, .left = left};
    const bool wanted = tokens_.accept("TRUE");
    if (!wanted && !tokens_.accept("FALSE")) tokens_.expected("NULL, TRUE or FALSE");
    return around(Condition::Kind::is_true, comparison(left, wanted ? kUnequal : kEqual, number("0")));
  }

  Condition list(const Operand& left) {
    tokens_.expect("(");
    Condition condition = series(Condition::Kind::any, ",", [&] { return comparison(left, kEqual, operand()); });
    tokens_.expect(")");
    return condition;
  }

  Condition range(const Operand& left) {
    Condition condition = around(Condition::Kind::all, comparison(left, kAtLeast, operand()));
    tokens_.expect("AND");
    condition.parts.push_back(comparison(left, kAtMost, operand()));
    return condition;
  }

  Operand operand() {
    if (tokens_.accept("NULL")) return {.null = true};
    if (tokens_.accept("TRUE")) return number("1");
    if (tokens_.accept("FALSE")) return number("0");
    const Kind kind = tokens_.peek().kind;
    if (kind == Kind::number) return number(tokens_.next().text);
    if (kind == Kind::string || kind == Kind::hex) return {.text = tokens_.next().text, .hex = kind == Kind::hex};
    const bool is_name = kind == Kind::word && std::ranges::count(kKeywords, lower_case(tokens_.peek().text)) == 0;
    if (!is_name && kind != Kind::quoted_name) tokens_.expected("a column or a value");
    return column(tokens_.next());
  }

  Operand column(const FilterTokens::Token& name) {
    if (tokens_.accept("(")) {
      tokens_.fail(fmt::format("calls {}(), and it has no functions", name.text),
                   "put the condition in `where_sql`, which the server runs");
    }
    if (name.kind == Kind::quoted_name && !table_.find(name.text)) {
      tokens_.fail(fmt::format("names the column {}, which {} does not have", name.text, table_.name.text()),
                   "correct the name, or put text in 'single quotes'");
    }
    const size_t place = find_column(table_, name.text, origin_, "where");
    places_.insert(place);
    return {place, table_.columns[place].type, table_.columns[place].name};
  }

  Domain domain(const Operand& operand) const {
    const auto found = domain_of(operand.type);
    if (!found || (operand.place && table_.columns[*operand.place].array)) {
      tokens_.fail(fmt::format("compares {}, whose values have no order", operand.text), "use IS NULL or IS NOT NULL");
    }
    return *found;
  }

  // The column's type decides the domain. Only a string literal can adapt to it, if it spells a value of that domain.
  Domain common_domain(const Operand& left, const Operand& right) const {
    const bool left_leads = left.place || (!right.place && !is_string(left));
    const Operand& leader = left_leads ? left : right;
    const Operand& other = left_leads ? right : left;
    const Domain wanted = domain(leader);
    if (other.hex && wanted != Domain::bytes) {
      tokens_.fail(fmt::format("compares {} with bytes in hex", shown(leader)),
                   fmt::format("compare it with {}", example_of(wanted)));
    }
    if (is_string(other) ? readable(other, wanted) : domain(other) == wanted) return wanted;
    if (!is_string(other) && is_numeric(wanted) && is_numeric(domain(other))) return Domain::real;
    tokens_.fail(fmt::format("compares {} with {}, which is of another kind", shown(leader), shown(other)),
                 fmt::format("compare it with {}", example_of(wanted)));
  }

  static std::string shown(const Operand& operand) {
    return is_string(operand) ? "'" + operand.text + "'" : operand.text;
  }

  void doubt(const std::string& what, const std::string& remedy) {
    doubts_.emplace_back(fmt::format("{}: `where` {}", origin_.at("where"), what), remedy);
  }

  void check_label(const Operand& named, const Operand& literal) {
    if (!named.place || !is_string(literal) || literal.null) return;
    const Column& column = table_.columns[*named.place];
    if (column.labels.empty() || spells_labels(column, literal.text)) return;
    const bool is_set = column.type == Type::set;
    doubt(fmt::format("compares {} with {}, which is no {}", column.name, shown(literal),
                      is_set ? "label of that SET, nor a list of them in its order" : "label of that ENUM"),
          fmt::format("its labels are '{}', and letter case counts", fmt::join(column.labels, "', '")));
  }

  Condition comparison(const Operand& left, const Operator& test, const Operand& right) {
    if (left.null || right.null) doubt("compares with NULL, which is never true", "write IS NULL or IS NOT NULL");
    if (test.if_less == test.if_greater) {
      check_label(left, right);
      check_label(right, left);
    }
    const Domain domain = left.null || right.null ? Domain::bytes : common_domain(left, right);
    return {Condition::Kind::comparison, {}, left, right, domain, test.if_less, test.if_equal, test.if_greater};
  }

  FilterTokens tokens_;
  const Table& table_;
  const Origin& origin_;
  std::set<size_t> places_;
  std::vector<SetupError> doubts_;
};

Filter::Filter(std::string_view where, const Table& table, const Origin& origin)
    : is_derived_{table.derivation != nullptr} {
  Parser parser{where, table, origin};
  condition_ = parser.run();
  columns_ = parser.columns();
  for (const size_t place : columns_) definitions_[place] = table.columns[place];
  doubts_ = parser.doubts();
}

}  // namespace tailrace
