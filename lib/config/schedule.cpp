#include "lib/config/schedule.hpp"

#include <cctz/time_zone.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <charconv>
#include <iterator>
#include <map>
#include <sstream>
#include <vector>

#include "lib/base/errors.hpp"
#include "lib/config/values.hpp"
#include "protocol/schema.hpp"

namespace tailrace {
namespace {

struct CronField {
  std::string_view name;
  int least;
  int most;
  std::string_view words;  // Three letters and a space for each value from `least` on.
};

constexpr CronField kSecond{"second", 0, 59};
constexpr CronField kMinute{"minute", 0, 59};
constexpr CronField kHour{"hour", 0, 23};
constexpr CronField kDay{"day of the month", 1, 31};
constexpr CronField kMonth{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec "};
constexpr CronField kWeekday{"day of the week", 0, 7, "sun mon tue wed thu fri sat "};

[[noreturn]] void refuse(const std::string& item, const CronField& field) {
  throw SetupError{fmt::format("has \"{}\" for the {}", item, field.name),
                   fmt::format("give *, or values and rising ranges from {} to {}, each perhaps with a /step",
                               field.least, field.most)};
}

// Returns a negative number if the word is not a valid value.
int value_of(const std::string& word, const CronField& field) {
  if (const auto at = field.words.find(word + ' '); word.size() == 3 && at != std::string_view::npos) {
    return field.least + static_cast<int>(at / 4);
  }
  int value = -1;
  std::from_chars(word.data(), word.data() + word.size(), value);
  return value;
}

std::bitset<64> parse_field(const std::string& text, const CronField& field) {
  static const RE2 form{R"((?:[*?]|(\d+|[a-z]+)(?:-(\d+|[a-z]+))?)(?:/(\d\d?))?)"};
  std::bitset<64> values;
  std::istringstream items{text + ','};
  for (std::string item, from, to, every; std::getline(items, item, ',');) {
    if (!RE2::FullMatch(item, form, &from, &to, &every)) refuse(item, field);
    const int first = from.empty() ? field.least : value_of(from, field);
    const bool open_ended = from.empty() || !every.empty();
    int last = !to.empty() ? value_of(to, field) : open_ended ? field.most : first;
    if (to == "sun" && first > 0 && last == 0) last = field.most;
    const int step = every.empty() ? 1 : std::stoi(every);
    if (first < field.least || last > field.most || first > last || step == 0) refuse(item, field);
    for (int value = first; value <= last; value += step) values.set(value);
  }
  return values;
}

// Always returns six fields, starting with the seconds.
std::vector<std::string> split_fields(std::string_view expression) {
  static const std::map<std::string, std::string> shorthands{{"@hourly", "0 * * * *"},
                                                             {"@daily", "0 0 * * *"},
                                                             {"@weekly", "0 0 * * 0"},
                                                             {"@monthly", "0 0 1 * *"},
                                                             {"@yearly", "0 0 1 1 *"}};
  const auto text = lower_case(config::trimmed(expression));
  std::istringstream words{shorthands.contains(text) ? shorthands.at(text) : text};
  std::vector<std::string> fields{std::istream_iterator<std::string>{words}, {}};
  if (fields.size() == 5) fields.insert(fields.begin(), "0");
  if (fields.size() != 6) {
    throw SetupError{fmt::format("is \"{}\", which is no cron expression", expression),
                     "give minute, hour, day, month and weekday, as in \"*/5 * * * *\""};
  }
  return fields;
}

bool restricts(const std::string& field) { return !field.starts_with('*') && !field.starts_with('?'); }

}  // namespace

Schedule::Schedule(std::string_view expression, const std::string& timezone)
    : timezone_{config::parse_timezone(timezone)} {
  const auto fields = split_fields(expression);
  seconds_ = parse_field(fields[0], kSecond);
  minutes_ = parse_field(fields[1], kMinute);
  hours_ = parse_field(fields[2], kHour);
  days_ = parse_field(fields[3], kDay);
  months_ = parse_field(fields[4], kMonth);
  weekdays_ = parse_field(fields[5], kWeekday);
  if (weekdays_[0] || weekdays_[7]) weekdays_.set(0).set(7);
  either_day_ = restricts(fields[3]) && restricts(fields[5]);

  // Every date, 29 February too, falls on each day of the week in some year.
  for (cctz::civil_day day{2000, 1, 1}; day.year() == 2000; ++day) {
    if (months_[day.month()] && (either_day_ || days_[day.day()])) return;
  }
  throw SetupError{fmt::format("is \"{}\", which never fires", expression), "give a day that the month has"};
}

bool Schedule::fires_on(int month, int day, int weekday) const {
  return months_[month] && (either_day_ ? days_[day] || weekdays_[weekday] : days_[day] && weekdays_[weekday]);
}

Schedule::Time Schedule::next_after(Time time) const {
  const auto first_from = [this](cctz::civil_second at) {
    while (true) {
      const cctz::civil_day day{at};
      if (!fires_on(at.month(), at.day(), static_cast<int>(cctz::get_weekday(day)) + 1)) {
        at = day + 1;
      } else if (!hours_[at.hour()]) {
        at = cctz::civil_hour{at} + 1;
      } else if (!minutes_[at.minute()]) {
        at = cctz::civil_minute{at} + 1;
      } else if (!seconds_[at.second()]) {
        ++at;
      } else {
        return at;
      }
    }
  };
  cctz::time_zone zone;
  cctz::load_time_zone(timezone_, &zone);
  const auto now = cctz::convert(time, zone);

  // Find the first future moment at which the local time matches.
  auto reading = first_from(now + 1);
  while (cctz::convert(reading, zone) <= time) reading = first_from(reading + 1);
  const Time first_showing = cctz::convert(reading, zone);

  const auto present = zone.lookup(now);
  if (present.kind != cctz::time_zone::civil_lookup::REPEATED || hours_.count() < 24) return first_showing;
  const auto repeat_from = time < present.trans ? cctz::convert(present.trans, zone) : now + 1;
  return std::min<Time>(first_showing, zone.lookup(first_from(repeat_from)).post);
}

}  // namespace tailrace
