#include <fmt/core.h>

#include <cmath>

#include "lib/base/errors.hpp"
#include "lib/document/bad_value.hpp"
#include "lib/document/geojson.hpp"
#include "lib/document/value.hpp"
#include "test/unit/document/support.hpp"

namespace tailrace::test {
namespace {

constexpr const char* kLeftOut = "left out";

struct Case {
  Column column;
  std::string cell;
  std::string expected;
  FieldType type = FieldType::natural;
};

std::string written(const Case& each, const std::string& timezone = "UTC") {
  REQUIRE(ValueWriter::fits(each.column, each.type));
  Buffer out;
  const bool present = ValueWriter{ValueFormat::of(each.column, each.type, timezone)}.write(each.cell, out);
  return std::string{out.view()} + (present ? "" : kLeftOut);
}

void check(const std::vector<Case>& cases, const std::string& timezone = "UTC") {
  for (const Case& each : cases) {
    CAPTURE(each.cell);
    CHECK(written(each, timezone) == each.expected);
  }
}

// Here `expected` is a part of the message.
void check_refused(const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    CAPTURE(each.cell);
    CHECK_THROWS_AS(written(each), BadValue);
    CHECK_THROWS_WITH(written(each), ContainsSubstring("column c ") && ContainsSubstring(each.expected));
  }
}

std::string word(uint32_t value) { return little_endian(value); }
std::string wkb(uint32_t kind) { return "\1" + word(kind); }
std::string xy(double x, double y) {
  return little_endian(std::bit_cast<uint64_t>(x)) + little_endian(std::bit_cast<uint64_t>(y));
}

std::string nested_collections(int depth) {
  std::string bytes = word(0);
  for (int level = 1; level <= depth; ++level) bytes += wkb(7) + word(level < depth ? 1 : 0);
  return bytes;
}

TEST_CASE("a vetted date is written like any other, whether its day exists or not") {
  const ValueWriter writer{ValueFormat::of(column(Type::datetime), FieldType::natural, "UTC")};
  for (const int year : {0, 999, 1900, 2023, 2024}) {
    for (int day = 0; day < 13 * 32; ++day) {
      const auto text = fmt::format("{:04}-{:02}-{:02} 10:20:30", year, day / 32, day % 32);
      CAPTURE(text);
      Buffer vetted;
      Buffer parsed;
      REQUIRE(writer.write(Cell{text, Cell::State::value, true}, vetted) == writer.write(text, parsed));
      REQUIRE(vetted.view() == parsed.view());
    }
  }
}

TEST_CASE("exact numbers keep their digits, whatever their spelling") {
  const std::string wide = "-12345678901234567890123456789012345.123456789012345678901234567890";
  check({
      {column(Type::integer), "18446744073709551615", "18446744073709551615"},
      {column(Type::integer), "-9223372036854775808", "-9223372036854775808"},
      {column(Type::integer), "00042", "42"},
      {column(Type::integer), "+7", "7"},
      {column(Type::integer), "-0", "0"},
      {column(Type::year), "0000", "0"},
      {column(Type::decimal, 6, 2), "0001.50", "1.50"},
      {column(Type::decimal, 6, 2), "5", "5.00"},
      {column(Type::decimal, 6, 2), "-.05", "-0.05"},
      {column(Type::decimal, 6, 2), "-0.00", "0.00"},
      {column(Type::decimal, 65, 30), wide, wide},
      {column(Type::decimal), "1.250", "1.250"},
      {column(Type::decimal), "NaN", kLeftOut},
      {column(Type::decimal), "-Infinity", kLeftOut},
      {column(Type::bit, 12), "\x0f\xff", "4095"},
      {column(Type::bit, 64), std::string(8, '\xff'), "18446744073709551615"},
      {column(Type::boolean), "t", "true"},
      {column(Type::boolean), "f", "false"},
  });
}

TEST_CASE("floats are the shortest number that reads back the same") {
  check({
      {column(Type::float32), "1.2345677614212036", "1.2345678"},
      {column(Type::float32), "0001.10", "1.1"},
      {column(Type::float32), "3.4028234663852886e38", "3.4028235e+38"},
      {column(Type::float32), "1.401298464324817e-45", "1e-45"},
      {column(Type::float32), "-0", "0"},
      {column(Type::float64), "0.30000000000000004", "0.30000000000000004"},
      {column(Type::float64), "0.0000001", "1e-07"},
      {column(Type::float64), "5e-324", "5e-324"},
      {column(Type::float64), "NaN", kLeftOut},
      {column(Type::float64), "-Infinity", kLeftOut},
      {column(Type::vector, 3), floats({0.1F, -2.5F, 3e10F}), "[0.1,-2.5,3e+10]"},
      {column(Type::vector, 2), floats({1, NAN}), kLeftOut},
  });
}

TEST_CASE("dates and times have the column's fraction digits, and impossible ones are left out") {
  check({
      {column(Type::date), "2024-02-29", R"("2024-02-29")"},
      {column(Type::date), "0001-01-01", R"("0001-01-01")"},
      {column(Type::date), "1900-02-29", kLeftOut},
      {column(Type::date), "0000-00-00", kLeftOut},
      {column(Type::date), "0000-01-01", kLeftOut},
      {column(Type::date), "2020-00-10", kLeftOut},
      {column(Type::date), "infinity", kLeftOut},
      {column(Type::date), "0044-03-15 BC", kLeftOut},
      {column(Type::date), "12024-01-01", kLeftOut},
      {column(Type::datetime), "1582-10-10 12:00:00", R"("1582-10-10T12:00:00Z")"},
      {column(Type::datetime, 0, 2), "2024-02-29 10:00:00.5", R"("2024-02-29T10:00:00.50Z")"},
      {column(Type::datetime, 0, 2), "2024-02-29 10:00:00.500000", R"("2024-02-29T10:00:00.50Z")"},
      {column(Type::datetime), "2024-02-29 10:00:00.25", R"("2024-02-29T10:00:00.25Z")"},
      {column(Type::timestamp, 0, 6), "2024-02-29 10:00:00+00", R"("2024-02-29T10:00:00.000000Z")"},
      {column(Type::timestamp), "0000-00-00 00:00:00", kLeftOut},
      {column(Type::time, 0, 4), "-01:02:03.0405", R"("-01:02:03.0405")"},
      {column(Type::time, 0, 3), "838:59:59", R"("838:59:59.000")"},
      {column(Type::time, 0, 1), "-00:00:00.1", R"("-00:00:00.1")"},
  });
}

TEST_CASE("the source's zone applies to DATETIME alone") {
  check(
      {
          {column(Type::datetime), "2024-01-01 00:30:00", R"("2024-01-01T05:30:00Z")"},
          {column(Type::datetime, 0, 1), "2024-07-01 22:00:00.5", R"("2024-07-02T02:00:00.5Z")"},
          {column(Type::datetime), "2024-03-10 02:30:00", R"("2024-03-10T07:00:00Z")"},  // Skipped.
          {column(Type::datetime), "2024-11-03 01:30:00", R"("2024-11-03T05:30:00Z")"},  // Repeated.
          {column(Type::datetime), "9999-12-31 23:59:59", R"("+10000-01-01T04:59:59Z")"},
          {column(Type::timestamp), "2024-01-01 00:30:00", R"("2024-01-01T00:30:00Z")"},
          {column(Type::date), "2024-01-01", R"("2024-01-01")"},
      },
      "America/New_York");
  check({{column(Type::datetime), "2024-01-01 00:00:00", R"("2023-12-31T18:30:00Z")"}}, "Fixed/UTC+05:30:00");
  CHECK_THROWS_AS(ValueFormat::of(column(Type::datetime), FieldType::natural, "Mars/Olympus"), SetupError);
}

TEST_CASE("text, labels, bytes and JSON") {
  check({
      {column(Type::text), "é\"\\\n\0🐋"s, R"("é\"\\\n\u0000🐋")"},
      {column(Type::enumeration), "", R"("")"},
      {column(Type::set), "", "[]"},
      {column(Type::set), "a,b c", R"(["a","b c"])"},
      {column(Type::binary), "\xff\0"s, R"("/wA=")"},
      {column(Type::json), R"({"a": [1.0, "b c"], "d": null})", R"({"a":[1.0,"b c"],"d":null})"},
      {column(Type::inet6), "2001:db8::", R"("2001:db8::")"},
  });
}

TEST_CASE("PostgreSQL's arrays become JSON's") {
  check({
      {array_of(Type::text), "{}", "[]"},
      {array_of(Type::text), R"({a,"b,c",NULL,"NULL","","q\"\\"})", R"(["a","b,c",null,"NULL","","q\"\\"])"},
      {array_of(Type::integer), "[0:1][1:2]={{1,2},{3,NULL}}", "[[1,2],[3,null]]"},
      {array_of(Type::float64), "{1.5,NaN}", "[1.5,null]"},
      {array_of(Type::boolean), "{t,f}", "[true,false]"},
      {array_of(Type::timestamp), R"({"2024-02-29 10:00:00+00"})", R"(["2024-02-29T10:00:00Z"])"},
      {array_of(Type::binary), R"({"\\xff00"})", R"(["/wA="])"},
      {array_of(Type::json), R"({"{\"a\": 1}"})", R"([{"a":1}])"},
      {array_of(Type::integer), "{1,2}", R"(["1","2"])", FieldType::string},
  });
  for (const char* text : {"", "{", "{a", "{a,}", R"({"a)", R"({"a"b})", "{a}b", "{{{{{{{a}}}}}}}"}) {
    check_refused({{array_of(Type::text), text, "array"}});
  }
}

TEST_CASE("spatial values become GeoJSON") {
  const Column shape = column(Type::geometry);
  const std::string line = word(2) + xy(0, 0) + xy(1.5, -1);
  check({
      {shape, word(4326) + wkb(1) + xy(113.25, 52.5), R"({"type":"Point","coordinates":[113.25,52.5]})"},
      {shape, word(0) + "\0\0\0\0\1\x3f\xf0\0\0\0\0\0\0\x40\0\0\0\0\0\0\0"s, R"({"type":"Point","coordinates":[1,2]})"},
      {shape, word(0) + wkb(2) + line, R"({"type":"LineString","coordinates":[[0,0],[1.5,-1]]})"},
      {shape, word(0) + wkb(3) + word(1) + line, R"({"type":"Polygon","coordinates":[[[0,0],[1.5,-1]]]})"},
      {shape, word(0) + wkb(4) + word(1) + wkb(1) + xy(1, 2), R"({"type":"MultiPoint","coordinates":[[1,2]]})"},
      {shape, word(0) + wkb(5) + word(1) + wkb(2) + line,
       R"({"type":"MultiLineString","coordinates":[[[0,0],[1.5,-1]]]})"},
      {shape, word(0) + wkb(6) + word(1) + wkb(3) + word(1) + line,
       R"({"type":"MultiPolygon","coordinates":[[[[0,0],[1.5,-1]]]]})"},
      {shape, word(0) + wkb(7) + word(2) + wkb(1) + xy(1, 2) + wkb(7) + word(0),
       R"({"type":"GeometryCollection","geometries":[{"type":"Point","coordinates":[1,2]},)"
       R"({"type":"GeometryCollection","geometries":[]}]})"},
      {shape, "", kLeftOut},
  });
  CHECK_NOTHROW(written({shape, nested_collections(kMaxGeometryDepth)}));
  for (const std::string& bytes :
       {nested_collections(kMaxGeometryDepth + 1), word(0) + wkb(1), word(0) + wkb(1) + xy(1, 2) + "x",
        word(0) + wkb(1) + xy(NAN, 2), word(0) + wkb(2) + word(0xffffffff), word(0) + wkb(1001) + xy(1, 2),
        word(0) + wkb(4) + word(1) + wkb(2) + line}) {
    check_refused({{shape, bytes, "geometry"}});
  }
}

TEST_CASE("a field's type converts the value") {
  using enum FieldType;
  check({
      {column(Type::text), "a, b,,", R"(["a"," b","",""])", list},
      {column(Type::text), "", "[]", list},
      {column(Type::integer), "2", "true", boolean},
      {column(Type::integer), "000", "false", boolean},
      {column(Type::bit, 1), "\0"s, "false", boolean},
      {column(Type::enumeration), "Y", "true", boolean},
      {column(Type::text), "Off", "false", boolean},
      {column(Type::text), "", kLeftOut, boolean},
      {column(Type::text), " [1,\n2] ", "[1,2]", json},
      {column(Type::binary), R"({"a": 1})", R"({"a":1})", object},
      {column(Type::integer), "007", R"("7")", string},
      {column(Type::float64), "NaN", kLeftOut, string},
      {column(Type::json), R"({"a": "b"})", R"("{\"a\":\"b\"}")", string},
      {column(Type::binary), "é", R"("é")", string},
      {column(Type::set), "a,b", R"("a,b")", string},
      {column(Type::date), "2024-02-29", R"("2024-02-29")", string},
      {column(Type::binary), "0123456789abcdef", R"("30313233-3435-3637-3839-616263646566")", uuid},
      {column(Type::binary), "\xab\0"s, R"("ab00")", hex},
      {column(Type::integer), "86400", R"("1970-01-02T00:00:00Z")", epoch_seconds},
      {column(Type::integer), "253402300799", R"("9999-12-31T23:59:59Z")", epoch_seconds},
      {column(Type::integer), "253402300800", kLeftOut, epoch_seconds},
      {column(Type::integer), "18446744073709551615", kLeftOut, epoch_seconds},
      {column(Type::integer), "-1", R"("1969-12-31T23:59:59.999Z")", epoch_millis},
      {column(Type::integer), "0", R"("1970-01-01T00:00:00.000Z")", epoch_millis},
  });
  CHECK_FALSE(ValueWriter::fits(column(Type::text), epoch_seconds));
  CHECK_FALSE(ValueWriter::fits(column(Type::integer), list));
}

TEST_CASE("a value that cannot be written names its column and its fault") {
  check_refused({
      {column(Type::text), "caf\xe9", "UTF-8"},
      {column(Type::text), std::string(100, 'a') + "\xed\xa0\x80", "UTF-8"},
      {column(Type::set), "a,\xff", "UTF-8"},
      {column(Type::json), "\"\xff\"", "UTF-8"},
      {column(Type::json), "{a:1}", "JSON"},
      {column(Type::binary), "\xff", "UTF-8", FieldType::string},
      {column(Type::binary), "short", "16 bytes", FieldType::uuid},
      {column(Type::text), "maybe", "yes, no", FieldType::boolean},
      {column(Type::integer), "", "number"},
      {column(Type::integer), "1,\"x\":2", "number"},
      {column(Type::float32), "1e39", "range"},
      {column(Type::bit), "123456789", "64 bits"},
      {column(Type::datetime), "2024-02-29 10:00:00+02", "date"},
      {column(Type::date), "yesterday", "date"},
      {column(Type::time), "10", "time"},
      {column(Type::vector), "abc", "floats"},
  });
}

}  // namespace
}  // namespace tailrace::test
