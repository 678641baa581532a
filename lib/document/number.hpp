// Numbers as cells spell them.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

#include "protocol/buffer.hpp"

namespace tailrace {

// An exact number of any size, as views of its digits.
struct Decimal {
  bool negative = false;      // Never for zero.
  std::string_view whole;     // With no leading zeros, so empty below one.
  std::string_view fraction;  // Including any trailing zeros.

  // A sign, digits and a point; no exponent.
  static std::optional<Decimal> parse(std::string_view text);

  bool is_zero() const { return whole.empty() && fraction.find_first_not_of('0') == std::string_view::npos; }
  std::strong_ordering operator<=>(const Decimal& other) const;
  // As a JSON number with at least `scale` digits after the point.
  void write(size_t scale, Buffer& out) const;
};

// Returns nothing unless all of `text` is a number in the type's range. NaN and Infinity count as numbers.
template <typename Number>
std::optional<Number> parse_number(std::string_view text);

// For a float, the shortest text that reads back the same.
template <typename Number>
void append_number(Number value, Buffer& out);

// The value of a BIT column's bytes; nothing for more than eight.
std::optional<uint64_t> parse_bits(std::string_view bytes);

// The bytes that pairs of hex digits spell, appended to `out`. Returns false for anything else.
[[nodiscard]] bool append_unhexed(std::string_view digits, Buffer& out);

inline bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

// Removes the digits at the start of `text`, and returns them.
inline std::string_view take_digits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits{text.data(), count};
  text.remove_prefix(count);
  return digits;
}

// Removes `byte` from the start of `text`, if it is there.
inline bool take(std::string_view& text, char byte) {
  if (!text.starts_with(byte)) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace tailrace
