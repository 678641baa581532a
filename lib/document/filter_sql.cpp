// Writes the parts of a `where` on which the server is sure to agree as SQL, so that it can leave rows out early. These
// are all such parts:
//
//   IS NULL       any column
//   IS NOT NULL   any column but one of PostgreSQL's other types, as a composite with one NULL fails that test
//   =, <, ...     an integer, boolean, decimal, date or timestamp against a literal that the column can hold
//   = only        text or an ENUM against a literal. Equal bytes are equal under every collation, but not the reverse.
#include "lib/document/filter_sql.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/document/calendar.hpp"
#include "lib/document/filter.hpp"
#include "lib/document/number.hpp"

namespace tailrace {
namespace {

// Every integer of this length fits 64 bits.
constexpr size_t kMostPushedDigits = 18;

bool is_plain_text(const Column& column) {
  return column.type == Type::text &&
         std::ranges::count(std::initializer_list<std::string_view>{"char", "varchar", "bpchar", "tinytext", "text",
                                                                    "mediumtext", "longtext", "citext"},
                            column.sql_type) > 0;
}

// Every character set has exactly one code for each of these characters.
bool is_portable(std::string_view text) {
  return text.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_ ") == text.npos;
}

bool finds_equal_text(const Column& column, const std::string& text) {
  // Under its NO PAD collations, MariaDB pads values in an index, but not in a comparison.
  if (column.collation.find("_nopad_") != std::string::npos) return false;
  if (column.type == Type::enumeration) {
    // An index finds only the first of the labels that the collation takes for equal.
    const auto is_alike = [&](const std::string& label) { return equal_ignoring_case(label, text); };
    return std::ranges::all_of(column.labels, is_portable) && std::ranges::count(column.labels, text) == 1 &&
           std::ranges::count_if(column.labels, is_alike) == 1;
  }
  const std::string& encoding = column.collation.empty() ? column.charset : column.collation;
  return is_plain_text(column) && (is_portable(text) || encoding.empty() || encoding.starts_with("utf8mb4"));
}

std::optional<std::string> number_cell(const Column& column, std::string_view text) {
  auto number = Decimal::parse(text);
  if (!number || (number->negative && column.is_unsigned)) return std::nullopt;
  number->fraction = number->fraction.substr(0, number->fraction.find_last_not_of('0') + 1);
  const bool is_decimal = column.type == Type::decimal;
  const bool is_bounded = is_decimal && column.length > 0;
  if (number->whole.size() + number->fraction.size() > kMostPushedDigits ||
      (!is_decimal && !number->fraction.empty()) ||
      (is_bounded && (number->fraction.size() > column.scale || number->whole.size() + column.scale > column.length))) {
    return std::nullopt;
  }
  Buffer out;
  number->write(0, out);
  if (column.type != Type::boolean) return std::string{out.view()};
  if (out.view() != "0" && out.view() != "1") return std::nullopt;
  return out.view() == "1" ? "t" : "f";
}

std::optional<std::string> moment_cell(const Column& column, std::string_view text) {
  const auto moment = Moment::parse(text);
  if (!moment || !moment->exists() || moment->year < 1000 || moment->microsecond != 0) return std::nullopt;
  // MySQL's TIMESTAMP holds no other years in full.
  if (column.type == Type::timestamp && (moment->year < 1971 || moment->year > 2037)) return std::nullopt;
  if (column.type == Type::date && moment->hour + moment->minute + moment->second != 0) return std::nullopt;
  Buffer out;
  column.type == Type::date ? moment->write_date(out) : moment->write(' ', 0, out);
  return std::string{out.view()};
}

// Each method returns SQL that is true of every row for which the condition has the outcome, or "".
struct Implication {
  using Kind = Filter::Condition::Kind;

  const FilterSql& sql;
  const std::map<size_t, Column>& columns;
  bool is_derived;

  std::string of(const Filter::Condition& condition, bool outcome) const {
    switch (condition.kind) {
      case Kind::all: return of_parts(condition.parts, outcome, outcome);
      case Kind::any: return of_parts(condition.parts, outcome, !outcome);
      case Kind::negation: return of(condition.parts.front(), !outcome);
      case Kind::is_true: return outcome ? of(condition.parts.front(), true) : of_not_true(condition.parts.front());
      case Kind::is_null: return of_null_test(condition.left, outcome);
      case Kind::comparison: break;
    }
    return of_comparison(condition, outcome);
  }

  // If only one of the parts need have the outcome, a part with no SQL lets every row through.
  std::string of_parts(const std::vector<Filter::Condition>& parts, bool outcome, bool each_has_it) const {
    std::vector<std::string> terms;
    for (const Filter::Condition& part : parts) {
      if (auto term = of(part, outcome); !term.empty()) {
        terms.push_back(std::move(term));
      } else if (!each_has_it) {
        return {};
      }
    }
    if (terms.size() < 2) return terms.empty() ? "" : terms.front();
    return fmt::format("({})", fmt::join(terms, each_has_it ? " AND " : " OR "));
  }

  // A decimal is left out, since PostgreSQL's NaN is neither false nor NULL.
  std::string of_not_true(const Filter::Condition& comparison) const {
    const std::string when_false = of(comparison, false);
    if (when_false.empty() || comparison.left.type == Type::decimal) return {};
    return fmt::format("({} OR {})", when_false, of_null_test(comparison.left, true));
  }

  std::string of_null_test(const Filter::Operand& operand, bool outcome) const {
    if (!operand.place) return {};
    const Column& column = columns.at(*operand.place);
    if (!outcome && column.type == Type::text && !column.array && !is_plain_text(column)) return {};
    return sql.column(*operand.place) + (outcome ? " IS NULL" : " IS NOT NULL");
  }

  std::string of_comparison(const Filter::Condition& test, bool outcome) const {
    const bool is_mirrored = !test.left.place;
    const Filter::Operand& named = is_mirrored ? test.right : test.left;
    const Filter::Operand& literal = is_mirrored ? test.left : test.right;
    if (!named.place || literal.place || literal.null || test.domain == Filter::Domain::real) return {};
    const bool less = (is_mirrored ? test.if_greater : test.if_less) == outcome;
    const bool greater = (is_mirrored ? test.if_less : test.if_greater) == outcome;
    const auto symbol = fmt::format("{}{}{}", less ? "<" : "", greater ? ">" : "", test.if_equal == outcome ? "=" : "");
    const auto cell = cell_for(columns.at(*named.place), literal.text, symbol == "=");
    const auto constant = cell ? sql.literal(*named.place, *cell) : std::nullopt;
    return constant ? fmt::format("{} {} {}", sql.column(*named.place), symbol, *constant) : "";
  }

  std::optional<std::string> cell_for(const Column& column, const std::string& text, bool is_equality) const {
    switch (column.type) {
      case Type::integer:
      case Type::boolean: return number_cell(column, text);
      // In a view, MySQL compares a quotient with more digits than it returns.
      case Type::decimal: return is_derived ? std::nullopt : number_cell(column, text);
      case Type::date:
      case Type::datetime:
      case Type::timestamp: return moment_cell(column, text);
      default: return is_equality && finds_equal_text(column, text) ? std::optional{text} : std::nullopt;
    }
  }
};

}  // namespace

std::string Filter::implied_sql(const FilterSql& sql) const {
  return Implication{sql, definitions_, is_derived_}.of(condition_, true);
}

}  // namespace tailrace
