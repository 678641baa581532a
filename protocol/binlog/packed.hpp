// Writes MySQL's packed numbers and times as text. The caller provides the room, and gets the end back.
#pragma once

#include <cstdint>
#include <string_view>

#include "protocol/digits.hpp"

namespace tailrace::binlog {

// Enough room for the output of any of these functions.
constexpr size_t kLongestNumber = 96;

bool is_decimal_shape(unsigned precision, unsigned scale);
size_t decimal_size(unsigned precision, unsigned scale);
// `stored` has decimal_size() bytes. Returns null if they are not a valid number.
char* write_decimal(std::string_view stored, unsigned precision, unsigned scale, char* to);

// From the bit fields hour:10 minute:6 second:6.
char* write_packed_clock(uint64_t bits, char* to);
// From the bit fields (year * 13 + month):17 day:5 hour:5 minute:6 second:6.
char* write_packed_datetime(uint64_t bits, char* to);
// In UTC. Zero is the zero date.
char* write_timestamp(uint32_t seconds, bool has_fraction, char* to);

}  // namespace tailrace::binlog
