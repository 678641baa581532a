// Writes numbers, dates and times as digits. Each function returns the end of its text, and needs room for 8 bytes
// more.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>

namespace tailrace {
namespace digits_detail {

inline constexpr uint32_t kNineDigits = 100'000'000;

inline constexpr auto kPairs = [] {
  std::array<char, 200> pairs{};
  for (size_t i = 0; i < 100; ++i) {
    pairs[2 * i] = static_cast<char>('0' + i / 10);
    pairs[2 * i + 1] = static_cast<char>('0' + i % 10);
  }
  return pairs;
}();

inline char* write_pair(unsigned value, char* to) {
  std::memcpy(to, &kPairs[size_t{2} * (value % 100)], 2);
  return to + 2;
}

// Returns eight digits, one in each byte, with the first digit lowest. Each step divides all parts of the word at once.
inline uint64_t eight_digits(uint32_t value) {
  const uint64_t fours = value / 10'000 | uint64_t{value % 10'000} << 32;
  const uint64_t hundreds = (fours * 10486 >> 20) & 0x7f'0000'007f;
  const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const uint64_t tens = (twos * 103 >> 10) & 0x000f'000f'000f'000f;
  return tens | (twos - 10 * tens) << 8;
}

inline char* write_last(uint64_t digits, unsigned count, char* to) {
  const uint64_t text = (digits | 0x3030'3030'3030'3030) >> 8 * (8 - count);
  std::memcpy(to, &text, sizeof text);
  return to + count;
}

}  // namespace digits_detail

inline char* write_whole(uint64_t value, char* to) {
  using namespace digits_detail;
  if (value >= kNineDigits) return std::to_chars(to, to + 20, value).ptr;
  const uint64_t digits = eight_digits(static_cast<uint32_t>(value));
  const unsigned leading_zeros = std::countr_zero(digits | uint64_t{1} << 56) / 8;
  return write_last(digits, 8 - leading_zeros, to);
}

// With leading zeros, for a count of 1 to 9. Higher digits are dropped.
inline char* write_digits(uint32_t value, unsigned count, char* to) {
  using namespace digits_detail;
  if (count == 2) return write_pair(value, to);
  if (count == 9) *to++ = static_cast<char>('0' + value / kNineDigits % 10);
  return write_last(eight_digits(value % kNineDigits), std::min(count, 8U), to);
}

inline char* write_date(unsigned year, unsigned month, unsigned day, char* to) {
  to = write_digits(year, 2, write_digits(year / 100, 2, to));
  *to++ = '-';
  to = write_digits(month, 2, to);
  *to++ = '-';
  return write_digits(day, 2, to);
}

inline char* write_clock(unsigned hour, unsigned minute, unsigned second, char* to) {
  to = write_digits(hour, hour < 100 ? 2 : 3, to);
  *to++ = ':';
  to = write_digits(minute, 2, to);
  *to++ = ':';
  return write_digits(second, 2, to);
}

}  // namespace tailrace
