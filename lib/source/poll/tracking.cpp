#include "lib/source/poll/tracking.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "lib/base/errors.hpp"
#include "lib/document/calendar.hpp"
#include "lib/document/object_plan.hpp"
#include "protocol/query/derivation.hpp"

namespace tailrace::polling {
namespace {

constexpr int64_t kHour = 3600;

std::optional<cctz::civil_second> time_in(std::string_view text) {
  const auto moment = Moment::parse(text);
  return moment && moment->exists() ? std::optional{moment->civil()} : std::nullopt;
}

cctz::civil_second civil_at(int64_t time, const cctz::time_zone& zone) {
  return cctz::convert(std::chrono::sys_seconds{std::chrono::seconds{time}}, zone);
}

// An empty text counts as lower than every number.
long double number_in(const std::string& text) {
  return text.empty() ? -HUGE_VALL : std::strtold(text.c_str(), nullptr);
}

std::string whole_number_below(const std::string& text) {
  return fmt::format("{:.0f}", std::floor(std::nextafter(number_in(text), -HUGE_VALL)));
}

bool is_number(Type type) {
  return type == Type::integer || type == Type::decimal || type == Type::float32 || type == Type::float64;
}

}  // namespace

int64_t source_time(Database& database) {
  const std::string clock{database.syntax().clock};
  if (clock.empty()) return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  std::optional<cctz::civil_second> now;
  database.select(clock, [&](Row row) { now = time_in(row[0].text); });
  if (!now) throw Outage{"the source does not tell its time"};
  return *now - cctz::civil_second{1970};
}

Tracking::Tracking(const Rule& rule, const Table& table, const std::string& timezone)
    : place_{find_column(table, rule.poll.tracking_column, rule.poll.origin, "tracking_column")},
      column_{table.columns[place_]},
      is_unique_{std::ranges::any_of(
          table.keys,
          [&](const Key& key) { return table.identifies_rows(key) && table.places(key) == std::vector{place_}; })},
      lookback_{std::chrono::ceil<std::chrono::seconds>(rule.poll.lookback).count()} {
  if (column_.array || !(is_time() || is_number(column_.type))) {
    throw SetupError{fmt::format("{}: the tracking column {} is of type {}", rule.poll.origin.at("tracking_column"),
                                 column_.name, column_.sql_type),
                     "track a number or a time that rises with each change"};
  }
  if (column_.type != Type::timestamp) cctz::load_time_zone(timezone, &zone_);
}

bool Tracking::is_time() const {
  return column_.type == Type::date || column_.type == Type::datetime || column_.type == Type::timestamp;
}

std::string Tracking::spell(cctz::civil_second time) const {
  Buffer text;
  const Moment moment = Moment::of(time, 0);
  column_.type == Type::date ? moment.write_date(text) : moment.write(' ', 0, text);
  return std::string{text.view()};
}

std::string Tracking::value_at(int64_t time) const { return spell(civil_at(time, zone_)); }

std::string Tracking::literal(const Database& database, const std::string& value) const {
  if (auto literal = database.literal(column_, value)) return std::move(*literal);
  throw SetupError{fmt::format("the tracking column {} cannot hold its last value, {}", column_.name, value),
                   "run `tailrace sync --clean-run`"};
}

void Tracking::note(std::string_view value, PollResult& result) const {
  if (!is_time()) {
    const long double number = number_in(std::string{value});
    if (std::isfinite(number) && number > number_in(result.highest)) result.highest = value;
  } else if (const auto time = time_in(value); time && *time <= civil_at(result.began, zone_)) {
    if (time > time_in(result.highest)) result.highest = value;
  }
}

void Tracking::advance(PollCursor& cursor, const PollResult& result) const {
  is_time() ? advance_time(cursor, result) : advance_number(cursor, result);
}

// The cursor stays behind both the clock and the newest row, because the application that sets the column may have a
// slower clock. The newest row's second is read again, because more rows can come with the same value.
void Tracking::advance_time(PollCursor& cursor, const PollResult& result) const {
  auto after = time_in(cursor.after);
  if (const auto highest = time_in(result.highest))
    after = std::max(after, std::optional{result.has_many_ties ? *highest + 1 : *highest - lookback_ - 1});
  if (!after) return;
  // If clocks are about to be put back, the last hour's values will occur again.
  const int64_t settled = result.began - lookback_ - 1;
  const auto limit = std::min(civil_at(settled, zone_), civil_at(settled + kHour, zone_) - kHour);
  const int64_t rest_of_day = column_.type == Type::date ? 24 * kHour - 1 : 0;
  cursor.after = spell(std::max(std::min(*after, limit - rest_of_day), cctz::civil_second{1}));
}

// A number does not tell when it was assigned. But one lookback after it was seen, all lower ones have committed.
void Tracking::advance_number(PollCursor& cursor, const PollResult& result) const {
  const auto pass = [&](const std::string& value, bool with_its_ties) {
    if (value.empty()) return;
    const std::string after = with_its_ties ? value : whole_number_below(value);
    if (number_in(after) > number_in(cursor.after)) cursor.after = after;
  };
  if (lookback_ == 0) pass(result.highest, is_unique_);
  if (!result.is_complete || (!cursor.highest.empty() && result.began - cursor.highest_at <= lookback_)) return;
  pass(cursor.highest, is_unique_ || result.has_many_ties);
  if (number_in(result.highest) > number_in(cursor.highest)) {
    cursor.highest = result.highest;
    cursor.highest_at = result.ended;
  }
}

void require_tracking_columns(const TableNeeds& needs, const Catalog& tables, const std::string& timezone) {
  for (const auto& [name, table] : tables) {
    if (table->derivation && table->derivation->refusal) continue;
    for (const Rule* rule : needs.rules_for(name)) {
      if (!rule->poll.tracking_column.empty()) std::ignore = Tracking{*rule, *table, timezone};
    }
  }
}

}  // namespace tailrace::polling
