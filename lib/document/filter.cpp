#include "lib/document/filter.hpp"

#include <array>
#include <charconv>
#include <limits>

#include "lib/document/bad_value.hpp"
#include "lib/document/calendar.hpp"
#include "lib/document/number.hpp"

namespace tailrace {
namespace {

using Condition = Filter::Condition;
using Domain = Filter::Domain;
using Operand = Filter::Operand;

enum class Truth { no, unknown, yes };

Truth truth_of(bool value) { return value ? Truth::yes : Truth::no; }

// One side of a comparison, for one row. Each accessor returns nothing if the cell is not valid in that domain.
class Side {
 public:
  Side(const Operand& operand, Row row) : operand_{operand} {
    if (operand.place) {
      cell_ = row[*operand.place];
    } else if (!operand.null) {
      cell_ = Cell::of(operand.text);
    }
  }

  bool null() const { return !cell_.has_value(); }
  [[noreturn]] void refuse() const { throw BadValue{operand_.text, "is not of the column's type, so `where` fails"}; }

  std::optional<Decimal> exact() { return Decimal::parse(digits()); }
  std::optional<double> real() { return parse_number<double>(digits()); }
  std::optional<std::string_view> bytes() { return cell_.text; }
  std::optional<int64_t> time() { return parse_time(cell_.text); }

  std::optional<int64_t> moment() {
    if (const auto moment = Moment::parse(cell_.text)) return moment->rank();
    if (const int side = beyond_calendar(cell_.text)) return side * std::numeric_limits<int64_t>::max();
    return std::nullopt;
  }

 private:
  // The number as the document shows it, so that a FLOAT of 0.1 equals 0.1.
  std::string_view digits() {
    switch (operand_.type) {
      case Type::boolean: return cell_.text == "t" ? "1" : "0";
      case Type::bit: return print(parse_bits(cell_.text));
      case Type::float32: return print(parse_number<float>(cell_.text));
      default: return cell_.text;
    }
  }

  template <typename Number>
  std::string_view print(std::optional<Number> number) {
    if (!number) return {};
    return {room_.data(), std::to_chars(room_.data(), room_.data() + room_.size(), *number).ptr};
  }

  const Operand& operand_;
  Cell cell_;
  std::array<char, 32> room_{};
};

template <typename Value>
std::partial_ordering order(Side& left, Side& right, std::optional<Value> (Side::*read)()) {
  const auto a = (left.*read)();
  const auto b = (right.*read)();
  if (!a) left.refuse();
  if (!b) right.refuse();
  return *a <=> *b;
}

std::partial_ordering order(Side& left, Side& right, Domain domain) {
  switch (domain) {
    case Domain::exact:
      // PostgreSQL's exact numbers include NaN and Infinity, which only a double can hold.
      if (const auto a = left.exact(), b = right.exact(); a && b) return *a <=> *b;
      [[fallthrough]];
    case Domain::real: return order(left, right, &Side::real);
    case Domain::moment: return order(left, right, &Side::moment);
    case Domain::time: return order(left, right, &Side::time);
    case Domain::bytes: break;
  }
  return order(left, right, &Side::bytes);
}

Truth compare(const Condition& condition, Row row) {
  Side left{condition.left, row};
  Side right{condition.right, row};
  if (left.null() || right.null()) return Truth::unknown;
  const auto outcome = order(left, right, condition.domain);
  if (outcome == std::partial_ordering::unordered) return Truth::unknown;
  if (std::is_eq(outcome)) return truth_of(condition.if_equal);
  return truth_of(std::is_lt(outcome) ? condition.if_less : condition.if_greater);
}

Truth evaluate(const Condition& condition, Row row);

// One part with the `decisive` value settles the result: FALSE for AND, and TRUE for OR.
Truth combine(const std::vector<Condition>& parts, Truth decisive, Row row) {
  Truth result = truth_of(decisive == Truth::no);
  for (const Condition& part : parts) {
    const Truth truth = evaluate(part, row);
    if (truth == decisive) return decisive;
    if (truth == Truth::unknown) result = Truth::unknown;
  }
  return result;
}

Truth evaluate(const Condition& condition, Row row) {
  switch (condition.kind) {
    case Condition::Kind::all: return combine(condition.parts, Truth::no, row);
    case Condition::Kind::any: return combine(condition.parts, Truth::yes, row);
    case Condition::Kind::negation: {
      const Truth truth = evaluate(condition.parts.front(), row);
      return truth == Truth::unknown ? truth : truth_of(truth == Truth::no);
    }
    case Condition::Kind::is_true: return truth_of(evaluate(condition.parts.front(), row) == Truth::yes);
    case Condition::Kind::is_null: return truth_of(Side{condition.left, row}.null());
    case Condition::Kind::comparison: break;
  }
  return compare(condition, row);
}

}  // namespace

bool Filter::readable(const Operand& literal, Domain domain) {
  Side side{literal, {}};
  switch (domain) {
    case Domain::exact: return side.exact().has_value();
    case Domain::real: return side.real().has_value();
    case Domain::moment: return Moment::parse(literal.text).has_value();
    case Domain::time: return side.time().has_value();
    case Domain::bytes: break;
  }
  return true;
}

bool Filter::matches(Row row) const { return evaluate(condition_, row) == Truth::yes; }

}  // namespace tailrace
