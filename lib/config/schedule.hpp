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

  // Returns the first firing later than `time`. If the clocks skip a firing's time, it fires when they jump. If they
  // repeat its time, it fires only once, unless the schedule fires in every hour.
  Time next_after(Time time) const;

 private:
  using Values = std::bitset<64>;

  bool fires_on(int month, int day, int weekday) const;

  Values seconds_, minutes_, hours_, days_, months_, weekdays_;
  bool either_day_ = false;  // Both day fields are restricted, so as in cron a day may match either.
  std::string timezone_;
};

}  // namespace tailrace
