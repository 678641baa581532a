#pragma once

#include <bitset>
#include <chrono>
#include <string>
#include <string_view>

namespace tailrace {

// A cron expression: minute, hour, day of the month, month and day of the week, perhaps after a field of seconds.
class Schedule {
 public:
  using Time = std::chrono::system_clock::time_point;

  // Throws SetupError, also for a schedule that never fires.
  Schedule(std::string_view expression, const std::string& timezone);

  // The first firing later than `time`. One that the clocks skip comes as they jump. One that they repeat comes once,
  // unless the schedule fires in every hour.
  Time next_after(Time time) const;

 private:
  using Values = std::bitset<64>;

  bool fires_on(int month, int day, int weekday) const;

  Values seconds_, minutes_, hours_, days_, months_, weekdays_;
  bool either_day_ = false;  // Both day fields are restricted, and then cron takes a day that suits either.
  std::string timezone_;
};

}  // namespace tailrace
