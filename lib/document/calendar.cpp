#include "lib/document/calendar.hpp"

#include <chrono>
#include <cstdlib>

#include "lib/document/number.hpp"
#include "protocol/digits.hpp"

namespace tailrace {
namespace {

constexpr size_t kFractionDigits = 6;
constexpr int64_t kMicroseconds = 1'000'000;
constexpr size_t kLongestText = 40;

// Takes exactly `Digits` digits whose value is at most `most`.
template <size_t Digits>
bool take_field(std::string_view& text, int most, int& value) {
  if (text.size() < Digits) return false;
  value = 0;
  for (size_t at = 0; at < Digits; ++at) {
    if (!is_digit(text[at])) return false;
    value = value * 10 + (text[at] - '0');
  }
  text.remove_prefix(Digits);
  return value <= most;
}

// Consumes :mm:ss.ffffff, in which the seconds and the fraction are optional.
bool take_after_hour(std::string_view& text, Moment& moment) {
  if (!take(text, ':') || !take_field<2>(text, 59, moment.minute)) return false;
  if (!take(text, ':')) return true;
  if (!take_field<2>(text, 59, moment.second)) return false;
  if (!take(text, '.')) return true;
  const std::string_view digits = take_digits(text);
  for (size_t at = 0; at < kFractionDigits; ++at) {
    moment.microsecond = moment.microsecond * 10 + (at < digits.size() ? digits[at] - '0' : 0);
  }
  return !digits.empty() && digits.size() <= kFractionDigits;
}

int64_t time_of_day(const Moment& moment) {
  return ((int64_t{moment.hour} * 60 + moment.minute) * 60 + moment.second) * kMicroseconds + moment.microsecond;
}

char* write_day(const Moment& moment, char* to) {
  // A zone can move 9999-12-31 into a year that ISO 8601 writes with a sign.
  if (moment.year > 9999) to = std::copy_n("+1", 2, to);
  return write_date(moment.year, moment.month, moment.day, to);
}

char* write_time_of_day(const Moment& moment, size_t scale, char* to) {
  to = write_clock(moment.hour, moment.minute, moment.second, to);
  if (scale == 0 && moment.microsecond == 0) return to;
  *to++ = '.';
  char* end = write_digits(moment.microsecond, kFractionDigits, to);
  while (static_cast<size_t>(end - to) > scale && end[-1] == '0') --end;
  return end;
}

}  // namespace

std::optional<Moment> Moment::parse(std::string_view text) {
  Moment moment;
  if (!take_field<4>(text, 9999, moment.year) || !take(text, '-') || !take_field<2>(text, 12, moment.month) ||
      !take(text, '-') || !take_field<2>(text, 31, moment.day)) {
    return std::nullopt;
  }
  if (text.empty()) return moment;
  if (!take(text, ' ') && !take(text, 'T')) return std::nullopt;
  if (!take_field<2>(text, 23, moment.hour) || !take_after_hour(text, moment)) return std::nullopt;
  if (!text.empty() && text != "+00") return std::nullopt;
  return moment;
}

Moment Moment::of(cctz::civil_second time, int microsecond) {
  return {
      static_cast<int>(time.year()), time.month(), time.day(), time.hour(), time.minute(), time.second(), microsecond};
}

bool Moment::exists() const { return year >= 1 && year <= 9999 && (std::chrono::year{year} / month / day).ok(); }

Moment Moment::converted(const cctz::time_zone& from, const cctz::time_zone& to) const {
  return from == to ? *this : of(cctz::convert(cctz::convert(civil(), from), to), microsecond);
}

int64_t Moment::rank() const {
  return ((int64_t{year} * 13 + month) * 32 + day) * 86'400 * kMicroseconds + time_of_day(*this);
}

void Moment::write_date(Buffer& out) const { out.commit(write_day(*this, out.reserve(kLongestText))); }

void Moment::write(char separator, size_t scale, Buffer& out) const {
  char* to = write_day(*this, out.reserve(kLongestText));
  *to++ = separator;
  out.commit(write_time_of_day(*this, scale, to));
}

int beyond_calendar(std::string_view text) {
  if (text == "-infinity") return -1;
  if (text == "infinity") return 1;
  const size_t year_digits = take_digits(text).size();
  if (year_digits < 4 || !text.starts_with('-')) return 0;
  if (text.ends_with(" BC")) return -1;
  return year_digits > 4 ? 1 : 0;
}

std::optional<int64_t> parse_time(std::string_view text) {
  const bool negative = take(text, '-');
  const std::string_view hours = take_digits(text);
  Moment clock;
  if (hours.empty() || hours.size() > 3 || !take_after_hour(text, clock) || !text.empty()) return std::nullopt;
  for (const char digit : hours) clock.hour = clock.hour * 10 + (digit - '0');
  return negative ? -time_of_day(clock) : time_of_day(clock);
}

void write_time(int64_t microseconds, size_t scale, Buffer& out) {
  if (microseconds < 0) out.push_back('-');
  const auto seconds = static_cast<int>(std::abs(microseconds) / kMicroseconds);
  const Moment clock{.hour = seconds / 3600,
                     .minute = seconds / 60 % 60,
                     .second = seconds % 60,
                     .microsecond = static_cast<int>(std::abs(microseconds) % kMicroseconds)};
  out.commit(write_time_of_day(clock, scale, out.reserve(kLongestText)));
}

}  // namespace tailrace
