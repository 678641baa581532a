#include <fmt/chrono.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>
#include <set>

#include "protocol/binlog/binary_json.hpp"
#include "protocol/binlog/packed.hpp"
#include "protocol/binlog/values.hpp"
#include "test/catch.hpp"
#include "test/unit/binlog/fixtures.hpp"

namespace tailrace::binlog {
namespace {

const std::string kServer = "3e11fa47-71ca-11e1-9e33-c80aa9429562";
const std::string kTagger = "aaaaaaaa-0102-0304-0506-0708090a0bff";

// Over the whole range from the first try on.
int64_t any_from(int64_t least, int64_t most) { return *rc::gen::resize(100, rc::gen::inRange(least, most + 1)); }

std::string big_endian(uint64_t value, size_t width) {
  const std::string bytes = little_endian(value, width);
  return {bytes.rbegin(), bytes.rend()};
}

std::string spelling(FieldType field, Type type, const std::string& stored, uint32_t length = 0, int64_t scale = 0) {
  const LoggedColumn logged{.field = field,
                            .width = static_cast<uint8_t>(stored.size()),
                            .length = length,
                            .scale = static_cast<uint8_t>(scale)};
  std::array<char, kLongestNumber> text{};
  char* end = ValueReader(logged, {.type = type}).write_number(stored, text.data());
  return end != nullptr ? std::string(text.data(), end) : "";
}

std::string json_text(const std::string& stored) {
  Buffer out;
  return append_binary_json(stored, out) ? std::string(out.view()) : "refused" + std::string(out.view());
}

std::string any_digits(size_t count) {
  return *rc::gen::container<std::string>(count, rc::gen::elementOf(std::string("00000123456789")));
}

std::string packed_group(const std::string& digits) {
  return digits.empty() ? "" : big_endian(std::stoul(digits), std::min<size_t>((digits.size() + 1) / 2, 4));
}

// An array whose entries all point to the same inner value.
std::string array_of(size_t count, const std::string& inner) {
  const size_t header = 4 + 3 * count;
  std::string array = "\x02" + little_endian(count, 2) + little_endian(header + inner.size() - 1, 2);
  for (size_t i = 0; i < count; ++i) array += inner[0] + little_endian(header, 2);
  return array + inner.substr(1);
}

}  // namespace

TEST_CASE("any integer of any width is spelled as the standard library does") {
  using enum FieldType;
  constexpr std::array<std::pair<FieldType, size_t>, 5> kWidths{
      {{tiny, 1}, {small, 2}, {medium, 3}, {integer, 4}, {big, 8}}};
  for (const auto& [field, width] : kWidths) {
    const auto agrees = [field = field, width = width](int64_t number) {
      return spelling(field, Type::integer, little_endian(number, width)) == std::to_string(number);
    };
    const int64_t most = INT64_MAX >> (64 - 8 * width);
    CHECK((agrees(most) && agrees(-most - 1)));
    for (int64_t power = 1; power <= most / 10; power *= 10) CHECK((agrees(power * 10) && agrees(power - 1)));
    CHECK(rc::check([&] { RC_ASSERT(agrees(any_from(-most, most - 1) >> any_from(0, 63))); }));
  }
}

TEST_CASE("an unsigned integer keeps its top bit") {
  const ValueReader reader({.field = FieldType::big, .width = 8}, {.type = Type::integer, .is_unsigned = true});
  std::array<char, kLongestNumber> text{};
  CHECK(std::string(text.data(), reader.write_number(std::string(8, '\xff'), text.data())) == "18446744073709551615");
}

TEST_CASE("any DECIMAL keeps its digits") {
  CHECK(rc::check([] {
    const auto precision = any_from(1, 65);
    const auto scale = any_from(0, std::min<int64_t>(precision, 38));
    const std::string whole = any_digits(precision - scale);
    const std::string fraction = any_digits(scale);
    const bool negative = any_from(0, 1) == 1;
    std::string stored = packed_group(whole.substr(0, whole.size() % 9));
    for (size_t at = whole.size() % 9; at < whole.size(); at += 9) stored += packed_group(whole.substr(at, 9));
    for (size_t at = 0; at < fraction.size(); at += 9) stored += packed_group(fraction.substr(at, 9));
    stored[0] ^= '\x80';
    for (char& byte : stored) byte = static_cast<char>(negative ? ~byte : byte);

    const std::string trimmed = ("0" + whole).substr(std::min(("0" + whole).find_first_not_of('0'), whole.size()));
    RC_ASSERT(stored.size() == decimal_size(precision, scale));
    RC_ASSERT(spelling(FieldType::decimal, Type::decimal, stored, precision, scale) ==
              (negative ? "-" : "") + trimmed + (scale > 0 ? "." : "") + fraction);
  }));
}

TEST_CASE("any TIME keeps its sign and fraction") {
  CHECK(rc::check([] {
    const auto hour = any_from(0, 838), minute = any_from(0, 59), second = any_from(1, 59), scale = any_from(0, 6);
    const bool negative = any_from(0, 1) == 1;
    const std::string fraction = any_digits(scale);
    const size_t width = 3 + (scale + 1) / 2;
    const int64_t size = ((hour << 12 | minute << 6 | second) << 8 * (width - 3)) +
                         std::stol("0" + fraction + (scale % 2 == 1 ? "0" : ""));
    const std::string stored = big_endian((int64_t{1} << (8 * width - 1)) + (negative ? -size : size), width);
    RC_ASSERT(spelling(FieldType::time, Type::time, stored, 0, scale) ==
              fmt::format("{}{:02}:{:02}:{:02}{}{}", negative ? "-" : "", hour, minute, second, scale > 0 ? "." : "",
                          fraction));
  }));
}

TEST_CASE("any TIMESTAMP is the time that the C library makes of it") {
  CHECK(rc::check([] {
    const std::time_t seconds = any_from(1, 0xffff'ffff);
    RC_ASSERT(spelling(FieldType::timestamp, Type::timestamp, big_endian(seconds, 4)) ==
              fmt::format("{:%F %T}", fmt::gmtime(seconds)));
  }));
}

TEST_CASE("any double in JSON reads back the same, and as no integer") {
  CHECK(rc::check([] {
    const double value =
        std::ldexp(static_cast<double>(any_from(-(1LL << 53), 1LL << 53)), static_cast<int>(any_from(-120, 20)));
    const std::string text = json_text("\x0b" + little_endian(std::bit_cast<uint64_t>(value), 8));
    RC_ASSERT(std::stod(text) == value);
    RC_ASSERT(text.find_first_of(".e") != std::string::npos);
  }));
}

TEST_CASE("binary JSON that is damaged, too deep or overlapping is refused whole") {
  const auto nested = [](int depth, size_t count) {
    std::string value = from_hex("0c 01 61");
    for (int i = 0; i < depth; ++i) value = array_of(count, value);
    return value;
  };
  CHECK(json_text("") == "null");
  CHECK(json_text(nested(2, 1)) == R"([["a"]])");
  CHECK(json_text(nested(101, 1)) == "refused");
  CHECK(json_text(nested(60, 2)) == "refused");
  CHECK(json_text(from_hex("0c 01 ff")) == "refused");
  CHECK(json_text(from_hex("02 0100 0700 0c ff00")) == "refused");
  CHECK(json_text(from_hex("0b 000000000000f07f")) == "refused");
}

TEST_CASE("a GTID set behaves as the set of its numbers, in text and in bytes too") {
  const auto numbers = rc::gen::container<std::vector<uint64_t>>(rc::gen::inRange<uint64_t>(1, 60));
  const auto set_of = [](const auto& members) {
    GtidSet set;
    for (const uint64_t number : members) set.add(MysqlGtid{{.tag = number > 40 ? "high" : ""}, number});
    return set;
  };
  CHECK(rc::check([&] {
    const auto first = *numbers, second = *numbers;
    std::set<uint64_t> model(first.begin(), first.end());
    GtidSet set = set_of(first);
    RC_ASSERT(set.empty() == model.empty());
    RC_ASSERT(set.contains(set_of(second)) == std::ranges::includes(model, std::set(second.begin(), second.end())));
    set = GtidSet::parse(set.text() + "," + set_of(second).text());
    model.insert(second.begin(), second.end());
    RC_ASSERT(set.text() == set_of(model).text());
    RC_ASSERT(set.contains(set_of(first)));
    RC_ASSERT(GtidSet::parse(set.text()) == set);
  }));
}

TEST_CASE("GTID text is read as people paste it") {
  CHECK(GtidSet::parse(" \r\n").empty());
  CHECK(GtidSet::parse(kTagger + ":Tag1:300:b:2,\r\n 3E11FA47-71CA-11E1-9E33-C80AA9429562 : 7:1-3:4,").text() ==
        kServer + ":1-4:7," + kTagger + ":b:2:tag1:300");
  CHECK(GtidSet::parse("7-2-5, 0-1-39").text() == "0-1-39,7-2-5");
  for (const std::string& bad : std::vector<std::string>{
           kServer, kServer + ":", kServer + ":0", kServer + ":5-3", kServer + ":tag", kServer + ":t!:1",
           kServer + ":18446744073709551615", "xyz:1", "0-1", "0-1-x", kServer + ":1,0-1-2"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(GtidSet::parse(bad), DecodeError);
  }
}

TEST_CASE("the tagged encoding is used only for sets with tags") {
  const std::string uuid = "aaaaaaaa0102030405060708090a0bff";
  const std::string interval = "0100000000000000 2c01000000000000 2d01000000000000";
  CHECK(GtidSet::parse(kTagger + ":300").encode() == from_hex("0100000000000000" + uuid + interval));
  CHECK(GtidSet::parse(kTagger + ":tag1:300").encode() ==
        from_hex("0101000000000001" + uuid + "08 74616731" + interval));
}

TEST_CASE("a MariaDB position stands for all before it in each domain") {
  GtidSet set = GtidSet::parse("0-1-10,1-1-5");
  CHECK(set.contains(GtidSet::parse("0-2-9")));
  CHECK_FALSE(set.contains(GtidSet::parse("0-1-11")));
  CHECK_FALSE(set.contains(GtidSet::parse("2-1-1")));
}

TEST_CASE("positions are ordered by their file's number") {
  CHECK(Position::parse("my:log.000042:5000000000") == Position{"my:log.000042", 5'000'000'000});
  CHECK(Position{"binlog.999999", 900} < Position{"binlog.1000000", 4});
  CHECK(Position{"binlog.000001", 4} < Position{"binlog.000001", 5});
  for (const char* bad : {"", "binlog.000001", "binlog:4", "binlog.1:-4", "2024-02-29T10:00:00", "gtid:0-1-2"}) {
    CAPTURE(bad);
    CHECK_FALSE(Position::parse(bad));
  }
}

}  // namespace tailrace::binlog
