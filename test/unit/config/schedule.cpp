#include "lib/config/schedule.hpp"

#include <ctime>

#include "lib/base/errors.hpp"
#include "test/catch.hpp"

namespace tailrace {
namespace {

// Times are UTC.
std::string next(const std::string& expression, const std::string& after, const std::string& zone = "UTC") {
  std::tm parts{};
  strptime(after.c_str(), "%F %T", &parts);
  using Clock = std::chrono::system_clock;
  const auto time = Clock::to_time_t(Schedule{expression, zone}.next_after(Clock::from_time_t(timegm(&parts))));
  std::string text(32, '\0');
  text.resize(std::strftime(text.data(), text.size(), "%F %T", gmtime_r(&time, &parts)));
  return text;
}

}  // namespace

TEST_CASE("a schedule fires as cron does") {
  const auto [expression, firing] = GENERATE(table<std::string, std::string>({
      {"*/5 * * * *", "2024-03-01 10:05:00"},
      {"*/20 * * * * *", "2024-03-01 10:00:20"},
      {"7/30 9-17 * * MON-fri", "2024-03-01 10:07:00"},
      {"0 0 * * 7", "2024-03-03 00:00:00"},
      {"0 0 ? * sat-sun", "2024-03-02 00:00:00"},
      {"0 0 15 * mon", "2024-03-04 00:00:00"},
      {"0 0 */2 * mon", "2024-03-11 00:00:00"},
      {"0 0 29 feb *", "2028-02-29 00:00:00"},
      {"15,45 3 1 1,6 *", "2024-06-01 03:15:00"},
      {"@monthly", "2024-04-01 00:00:00"},
  }));
  CHECK(next(expression, "2024-03-01 10:00:00") == firing);
}

TEST_CASE("a firing that the clocks skip comes as they jump") {
  CHECK(next("30 2 * * *", "2024-03-31 00:59:59", "Europe/Berlin") == "2024-03-31 01:00:00");
  CHECK(next("30 2 * * *", "2024-03-31 01:00:00", "Europe/Berlin") == "2024-04-01 00:30:00");
}

TEST_CASE("a firing that the clocks repeat comes once, unless it comes every hour") {
  CHECK(next("30 2 * * *", "2024-10-27 00:00:00", "Europe/Berlin") == "2024-10-27 00:30:00");
  CHECK(next("30 2 * * *", "2024-10-27 00:30:00", "Europe/Berlin") == "2024-10-28 01:30:00");
  CHECK(next("30 2 * * *", "2024-10-27 01:10:00", "Europe/Berlin") == "2024-10-28 01:30:00");
  CHECK(next("30 * * * *", "2024-10-27 00:10:00", "Europe/Berlin") == "2024-10-27 00:30:00");
  CHECK(next("30 * * * *", "2024-10-27 00:30:00", "Europe/Berlin") == "2024-10-27 01:30:00");
  CHECK(next("30 * * * *", "2024-10-27 01:30:00", "Europe/Berlin") == "2024-10-27 02:30:00");
}

TEST_CASE("a malformed schedule, or one that never fires, is refused") {
  const auto* const expression = GENERATE("", "* * * *", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "1,,2 * * * *",
                                          "0 0 0 * *", "0 0 * foo *", "0 0 30 2 *", "99999999999 * * * *");
  CHECK_THROWS_AS(Schedule(expression, "UTC"), SetupError);
}

}  // namespace tailrace
