#include "lib/config/family.hpp"

#include "lib/base/errors.hpp"
#include "test/catch.hpp"

namespace tailrace {

TEST_CASE("a pattern that can name no member is refused") {
  const auto text = GENERATE(as<std::string>{}, "a-{b", "a-{}", "a-{b:%q}", "a-{b:%}", "a-{b:Y}", "A-{b}", "a}{b}",
                             ".{b}", "{b}-000001", "a-{b:%Y/%m}", "a-{b{c}}");
  CHECK_THROWS_AS(IndexPattern{text}, SetupError);
}

TEST_CASE("a member's name tells when its period ends") {
  using Hour = cctz::civil_hour;
  CHECK(IndexPattern{"a-{d:%Y-%m}"}.end_of_period("a-2025-12") == Hour{2026, 1, 1});
  CHECK(IndexPattern{"{t}-{d:%Y}-x"}.end_of_period("1999-2025-x") == Hour{2026, 1, 1});
  CHECK(IndexPattern{"{d:%d.%m.%Y}{t}"}.end_of_period("28.02.2025x") == Hour{2025, 3, 1});
  CHECK_FALSE(IndexPattern{"a-{d:%Y-%m}"}.end_of_period("a-legacy"));
  CHECK_FALSE(IndexPattern{"{t}-{d:%Y}"}.end_of_period("x"));
  for (const char* text : {"a-{t}", "a-{d:%m}", "{t}-{d:%Y}-{u}", "{d:%Y}-{e:%Y}", "a-{d:%Y-%V}"})
    CHECK_FALSE(IndexPattern{text}.names_periods());
}

TEST_CASE("each day lies in the ISO week that it names") {
  CHECK(format_date("%G-w%V", cctz::civil_day{2027, 1, 3}) == "2026-w53");
  CHECK(format_date("%G-w%V", cctz::civil_day{2024, 12, 30}) == "2025-w01");
  for (cctz::civil_day day{2020, 1, 1}; day.year() < 2030; ++day) {
    const auto end = IndexPattern{"{d:%G-%V}"}.end_of_period(format_date("%G-%V", day));
    REQUIRE(end == cctz::civil_hour{cctz::next_weekday(day, cctz::weekday::monday)});
  }
}

TEST_CASE("a table's name is text in the places that it covers") {
  const auto place = IndexPattern{"x-{table}-{t}"}.anywhere({"db", "A[b]"});
  CHECK(covers(place, "x-a[b]-acme"));
  CHECK_FALSE(covers(place, "x-ab-acme"));
}

}  // namespace tailrace
