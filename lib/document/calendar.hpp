// Dates and times as cells spell them.
#pragma once

#include <cctz/time_zone.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "protocol/buffer.hpp"

namespace tailrace {

// A date and a time of day in no zone. It may be one that no calendar has, such as MySQL's 0000-00-00.
struct Moment {
  int year = 0;
  int month = 0;
  int day = 0;
  int hour = 0;
  int minute = 0;
  int second = 0;
  int microsecond = 0;

  // 2024-02-29, perhaps with 10:00:00.50 after a space or a T, and perhaps with PostgreSQL's +00.
  static std::optional<Moment> parse(std::string_view text);
  static Moment of(cctz::civil_second time, int microsecond);

  // Whether it is a real date in the years 1 to 9999.
  bool exists() const;
  cctz::civil_second civil() const { return cctz::civil_second{year, month, day, hour, minute, second}; }
  // Converts a local time from one zone to another. Like MySQL's CONVERT_TZ, it takes the first occurrence of a
  // repeated time, and for a skipped time the moment at which the clocks jump.
  Moment converted(const cctz::time_zone& from, const cctz::time_zone& to) const;
  // A number that sorts as the moments do.
  int64_t rank() const;

  void write_date(Buffer& out) const;
  // The date, the separator, and the time with at least `scale` fraction digits.
  void write(char separator, size_t scale, Buffer& out) const;
};

// For PostgreSQL's dates that Moment cannot hold. Returns -1 for -infinity and BC, 1 for infinity and years past 9999,
// and otherwise 0.
int beyond_calendar(std::string_view text);

// A TIME, such as -838:59:59.5, in microseconds.
std::optional<int64_t> parse_time(std::string_view text);
void write_time(int64_t microseconds, size_t scale, Buffer& out);

}  // namespace tailrace
