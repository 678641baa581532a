#include "lib/source/poll/digests.hpp"
#include "lib/source/poll/tracking.hpp"
#include "test/catch.hpp"

namespace tailrace::polling {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kNoon = 1'704'110'400;  // 2024-01-01 12:00:00 UTC

Tracking tracking_of(Type type, std::chrono::seconds lookback, bool unique = false, const std::string& zone = "UTC") {
  Rule rule;
  rule.poll.tracking_column = "c";
  rule.poll.lookback = lookback;
  Table table{.columns = {{.name = "c", .type = type, .nullable = false}}};
  if (unique) table.keys.push_back({"PRIMARY", Key::Kind::primary, {{"c"}}});
  return {rule, table, zone};
}

// The cursor after a whole poll that saw these values.
PollCursor after_poll(const Tracking& tracking, PollCursor cursor, int64_t time,
                      std::initializer_list<std::string_view> values, bool has_many_ties = false) {
  Tracking::PollResult result{.began = time, .ended = time, .is_complete = true, .has_many_ties = has_many_ties};
  for (const auto value : values) tracking.note(value, result);
  tracking.advance(cursor, result);
  return cursor;
}

}  // namespace

TEST_CASE("a time cursor trails the rows and the clock") {
  const auto tracking = tracking_of(Type::datetime, 10s);
  const auto cursor = after_poll(tracking, {}, kNoon, {"0000-00-00 00:00:00", "2024-01-01 11:00:00.5", "2999-01-01"});
  CHECK(cursor.after == "2024-01-01 10:59:49");
  CHECK(after_poll(tracking, cursor, kNoon + 99, {"2024-01-01 11:00:00.5", "infinity"}) == cursor);
  CHECK(after_poll(tracking, cursor, kNoon, {"2024-01-01 11:00:00"}, true).after == "2024-01-01 11:00:01");
  CHECK(after_poll(tracking, cursor, kNoon, {"2024-01-01 11:59:58"}, true).after == "2024-01-01 11:59:49");
  CHECK(after_poll(tracking, cursor, kNoon - 7200, {}).after == "2024-01-01 09:59:49");
}

TEST_CASE("a day stays open until it is over") {
  const auto tracking = tracking_of(Type::date, 0s);
  CHECK(after_poll(tracking, {}, kNoon, {"2024-01-01"}).after == "2023-12-31");
  CHECK(after_poll(tracking, {}, kNoon, {"2024-01-01"}, true).after == "2023-12-31");
}

TEST_CASE("an hour that the clocks repeat stays open") {
  constexpr int64_t kBeforeTheChange = 1'729'990'200;  // 2024-10-27 02:50 in Berlin, for the first time.
  const auto tracking = tracking_of(Type::datetime, 0s, false, "Europe/Berlin");
  CHECK(after_poll(tracking, {}, kBeforeTheChange, {"2024-10-27 02:49:00"}).after == "2024-10-27 01:49:59");
}

TEST_CASE("a number is passed once no row can share it or commit below it") {
  CHECK(after_poll(tracking_of(Type::integer, 0s, true), {}, kNoon, {"9", "10"}).after == "10");
  CHECK(after_poll(tracking_of(Type::integer, 0s), {}, kNoon, {"18446744073709551615"}).after ==
        "18446744073709551614");
  CHECK(after_poll(tracking_of(Type::float64, 0s), {}, kNoon, {"2.5", "NaN"}).after == "2");

  const auto tracking = tracking_of(Type::integer, 10s, true);
  auto cursor = after_poll(tracking, {}, kNoon, {"5"});
  cursor = after_poll(tracking, cursor, kNoon + 10, {"5", "7"});
  CHECK(cursor.after.empty());
  cursor = after_poll(tracking, cursor, kNoon + 11, {"5", "7"});
  CHECK(cursor.after == "5");
  CHECK(after_poll(tracking, cursor, kNoon + 22, {"7"}).after == "7");
}

TEST_CASE("digests hold the latest content of the latest rows") {
  Digests digests;
  digests.set_capacity(3);
  for (const auto entry : {Digests::Entry{1, 1}, {2, 1}, {3, 1}, {2, 2}}) digests.remember(entry);
  CHECK(digests.overflowed());
  digests.end_poll();
  CHECK_FALSE(digests.knows({1, 1}));
  CHECK_FALSE(digests.knows({2, 1}));
  CHECK(digests.knows({2, 2}));

  digests.begin_poll();
  digests.remember({3, 2});
  CHECK_FALSE(digests.knows({3, 1}));
}

}  // namespace tailrace::polling
