#include "protocol/binlog/packed.hpp"

#include <array>
#include <chrono>

namespace tailrace::binlog {
namespace {

// A DECIMAL is stored in big-endian groups of nine digits, with the shorter groups at its two ends.
constexpr unsigned kGroupDigits = 9;
constexpr std::array<uint8_t, 10> kGroupBytes{0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
constexpr std::array<uint32_t, 10> kGroupLimit{1,      10,      100,      1000,      10000,
                                               100000, 1000000, 10000000, 100000000, 1000000000};

size_t part_size(unsigned digits) { return digits / kGroupDigits * 4 + kGroupBytes[digits % kGroupDigits]; }

// The top bit is set on numbers that are not negative, and a negative one has all of its bits flipped.
class DecimalGroups {
 public:
  explicit DecimalGroups(std::string_view stored) : next_(stored.data()), flip_((stored[0] & 0x80) != 0 ? 0 : 0xff) {}

  bool negative() const { return flip_ != 0; }
  bool valid() const { return valid_; }

  uint32_t take(unsigned digits) {
    uint32_t group = 0;
    for (unsigned i = 0; i < kGroupBytes[digits]; ++i) {
      group = group << 8 | static_cast<uint8_t>(*next_++ ^ flip_ ^ sign_bit_);
      sign_bit_ = 0;
    }
    valid_ &= group < kGroupLimit[digits];
    return group;
  }

 private:
  const char* next_;
  uint8_t flip_;
  uint8_t sign_bit_ = 0x80;
  bool valid_ = true;
};

}  // namespace

// Results inside the server, which JSON may hold, have up to 81 digits; a column has up to 65.
bool is_decimal_shape(unsigned precision, unsigned scale) {
  return precision >= 1 && precision <= 81 && scale <= precision;
}

size_t decimal_size(unsigned precision, unsigned scale) { return part_size(precision - scale) + part_size(scale); }

char* write_decimal(std::string_view stored, unsigned precision, unsigned scale, char* to) {
  DecimalGroups groups(stored);
  if (groups.negative()) *to++ = '-';
  const char* first_digit = to;
  for (unsigned left = precision - scale; left > 0;) {
    const unsigned digits = (left - 1) % kGroupDigits + 1;
    const uint32_t group = groups.take(digits);
    if (to != first_digit) {
      to = write_digits(group, digits, to);
    } else if (group != 0) {
      to = write_whole(group, to);
    }
    left -= digits;
  }
  if (to == first_digit) *to++ = '0';
  if (scale > 0) *to++ = '.';
  for (unsigned left = scale; left > 0;) {
    const unsigned digits = std::min(left, kGroupDigits);
    to = write_digits(groups.take(digits), digits, to);
    left -= digits;
  }
  return groups.valid() ? to : nullptr;
}

char* write_packed_clock(uint64_t bits, char* to) {
  return write_clock(bits >> 12 & 1023, bits >> 6 & 63, bits & 63, to);
}

char* write_packed_datetime(uint64_t bits, char* to) {
  const unsigned months = bits >> 22 & 0x1ffff;
  to = write_date(months / 13, months % 13, bits >> 17 & 31, to);
  *to++ = ' ';
  return write_packed_clock(bits & 0x1ffff, to);
}

char* write_timestamp(uint32_t seconds, bool has_fraction, char* to) {
  if (seconds == 0 && !has_fraction) return write_packed_datetime(0, to);
  constexpr uint32_t kDay = 24 * 60 * 60;
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{seconds / kDay}}};
  to = write_date(static_cast<int>(date.year()), static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                  to);
  *to++ = ' ';
  return write_clock(seconds % kDay / 3600, seconds / 60 % 60, seconds % 60, to);
}

}  // namespace tailrace::binlog
