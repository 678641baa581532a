#include "lib/document/number.hpp"

#include <charconv>

namespace tailrace {
namespace {

std::string_view without_last_zeros(std::string_view digits) {
  return digits.substr(0, digits.find_last_not_of('0') + 1);
}

std::strong_ordering compare_magnitudes(const Decimal& a, const Decimal& b) {
  if (a.whole.size() != b.whole.size()) return a.whole.size() <=> b.whole.size();
  if (a.whole != b.whole) return a.whole <=> b.whole;
  return without_last_zeros(a.fraction) <=> without_last_zeros(b.fraction);
}

}  // namespace

std::optional<Decimal> Decimal::parse(std::string_view text) {
  Decimal number;
  number.negative = !take(text, '+') && take(text, '-');
  number.whole = take_digits(text);
  if (take(text, '.')) number.fraction = take_digits(text);
  if (!text.empty() || (number.whole.empty() && number.fraction.empty())) return std::nullopt;
  while (take(number.whole, '0')) continue;
  number.negative = number.negative && !number.is_zero();
  return number;
}

std::strong_ordering Decimal::operator<=>(const Decimal& other) const {
  if (negative != other.negative) return other.negative <=> negative;
  return negative ? compare_magnitudes(other, *this) : compare_magnitudes(*this, other);
}

void Decimal::write(size_t scale, Buffer& out) const {
  scale = std::max(scale, fraction.size());
  char* to = out.reserve(whole.size() + scale + 3);
  if (negative) *to++ = '-';
  if (whole.empty()) *to++ = '0';
  to = copy_bytes(whole, to);
  if (scale > 0) {
    *to++ = '.';
    to = std::fill_n(copy_bytes(fraction, to), scale - fraction.size(), '0');
  }
  out.commit(to);
}

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  if (take(text, '+') && text.starts_with('-')) return std::nullopt;
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

template <typename Number>
void append_number(Number value, Buffer& out) {
  constexpr size_t kLongest = 32;
  char* to = out.reserve(kLongest);
  // Adding zero turns -0 into 0, as the SELECT of a FLOAT does.
  out.commit(std::to_chars(to, to + kLongest, value + 0).ptr);
}

template std::optional<float> parse_number(std::string_view);
template std::optional<double> parse_number(std::string_view);
template std::optional<int64_t> parse_number(std::string_view);
template std::optional<uint64_t> parse_number(std::string_view);
template void append_number(float, Buffer&);
template void append_number(double, Buffer&);
template void append_number(uint64_t, Buffer&);

std::optional<uint64_t> parse_bits(std::string_view bytes) {
  if (bytes.size() > sizeof(uint64_t)) return std::nullopt;
  uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

bool append_unhexed(std::string_view digits, Buffer& out) {
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    uint8_t byte = 0;
    if (std::from_chars(digits.data(), digits.data() + 2, byte, 16).ptr != digits.data() + 2) return false;
    out.push_back(static_cast<char>(byte));
  }
  return digits.empty();
}

}  // namespace tailrace
