#include "lib/base/errors.hpp"
#include "lib/document/bad_value.hpp"
#include "lib/document/filter.hpp"
#include "test/unit/document/support.hpp"

namespace tailrace::test {
namespace {

enum Truth { no, unknown, yes };

// A filter shows only what is true, so its negation tells false from unknown.
Truth truth(const Column& column, const std::optional<std::string>& cell, const std::string& where) {
  const Values values{cell};
  const auto holds = [&](const std::string& text) {
    return Filter{text, table_of({column}), plain_rule().origin}.matches(cells(values));
  };
  if (holds(where)) return yes;
  return holds("NOT (" + where + ")") ? no : unknown;
}

TEST_CASE("only the parts of a where on which the server agrees become SQL") {
  Table table = table_of({named("n", column(Type::integer)),
                          named("price", column(Type::decimal, 5, 2)),
                          named("day", column(Type::date)),
                          named("at", column(Type::timestamp)),
                          named("ratio", column(Type::float32)),
                          named("ok", column(Type::boolean)),
                          {.name = "name", .sql_type = "varchar", .charset = "utf8mb4"},
                          {.name = "old", .sql_type = "varchar", .charset = "sjis"},
                          {.name = "pair", .sql_type = "my_pair"},
                          {.name = "size", .type = Type::enumeration, .labels = {"s", "m", "M"}},
                          {.name = "count", .type = Type::integer, .is_unsigned = true}});
  const FilterSql sql{[&](size_t place) { return table.columns[place].name; },
                      [](size_t, std::string_view cell) {
                        return cell == "none" ? std::nullopt : std::optional{"[" + std::string{cell} + "]"};
                      }};
  const auto [where, implied] = GENERATE(Catch::Generators::table<std::string, std::string>({
      {"n = +01.0 AND 5 > n", "(n = [1] AND n < [5])"},
      {"n NOT IN (1, 2)", "(n <> [1] AND n <> [2])"},
      {"n NOT BETWEEN 1 AND 2", "(n < [1] OR n > [2])"},
      {"n IS NOT TRUE", "(n = [0] OR n IS NULL)"},
      {"n = 1 AND ratio > 1", "n = [1]"},
      {"n = 1 OR ratio > 1", ""},
      {"NOT (n = 1 AND ratio > 1)", ""},
      {"NOT (n = 1 OR ratio > 1)", "n <> [1]"},
      {"n > 1.5 AND n = 1e1 AND n < 9999999999999999999 AND n = count AND count > -1 AND n <> NULL AND TRUE", ""},
      {"price >= 999.990 AND price < 1000 AND price > 0.001", "price >= [999.99]"},
      {"price IS NOT TRUE", ""},
      {"day > '2024-02-29 00:00' AND day < '2024-03-01 10:00' AND day <> '0000-00-00'", "day > [2024-02-29]"},
      {"at >= '2024-02-29' AND at < '2999-01-01' AND at < '2030-01-01 00:00:00.5'", "at >= [2024-02-29 00:00:00]"},
      {"ok AND ok < 2", "ok <> [f]"},
      {"name = 'é?' AND NOT name <> 'a'", "(name = [é?] AND name = [a])"},
      {"name <> 'a' AND name > 'a' AND name NOT IN ('a') AND name = 'none'", ""},
      {"old = 'a' AND old = 'é' AND pair = 'a'", "old = [a]"},
      {"size = 's' AND size = 'm' AND size = ''", "size = [s]"},
      {"pair IS NULL AND pair IS NOT NULL AND name IS NOT NULL", "(pair IS NULL AND name IS NOT NULL)"},
  }));
  CAPTURE(where);
  CHECK(Filter{where, table, plain_rule().origin}.implied_sql(sql) == implied);
}

TEST_CASE("where compares as the column's type does, with SQL's NULL logic") {
  const Column integer = column(Type::integer);
  const Column text = column(Type::text);
  const std::string huge(60, '9');
  const std::vector<std::tuple<Column, std::optional<std::string>, std::string, Truth>> cases{
      {integer, "0010", "c>9 and C<=+10 AND `c`!=-10 And \"c\" = '10' AND 11 > c AND c = 1e1", yes},
      {integer, "18446744073709551615", "c = 18446744073709551614", no},
      {integer, "1", "c = 1 OR c = 2 AND c = 3", yes},
      {integer, "1", "NOT c = 2 AND c = 2", no},
      {integer, "2", "c AND c IS TRUE AND c IS NOT FALSE AND c <> TRUE", yes},
      {integer, "2", "c BETWEEN 2 AND 2.5 AND c NOT BETWEEN 3 AND 1", yes},
      {integer, "2", "c IN (2, NULL)", yes},
      {integer, "2", "c NOT IN (1, NULL)", unknown},
      {integer, "2", "c = NULL", unknown},
      {integer, {}, "c <> 1", unknown},
      {integer, {}, "c = 1 OR TRUE", yes},
      {integer, {}, "c = 1 AND FALSE", no},
      {integer, {}, "c IS NULL AND c IS NOT TRUE AND c IS NOT FALSE", yes},
      {column(Type::decimal), huge + ".00001", "c > " + huge + " AND c = " + huge + ".0000100", yes},
      {column(Type::decimal), "-0.50", "c < -.05 AND c > -1 AND c < 0", yes},
      {column(Type::decimal), "Infinity", "c > 1", yes},
      {column(Type::decimal), "NaN", "c > 1", unknown},
      {column(Type::float32), "0.10000000149011612", "c = 0.1", yes},
      {column(Type::float64), "1e16", "c = 10000000000000000", yes},
      {column(Type::bit, 9), "\1\0"s, "c = 256", yes},
      {column(Type::boolean), "f", "NOT c AND c = FALSE", yes},
      {text, "Live", "c IN ('live', 'Live ')", no},
      {text, "é", "c > 'z'", yes},
      {text, "it's\n", "c = 'it''s\\n' AND c = 'it\\'s\n'", yes},
      {text, "", "c = '' AND c IS NOT NULL", yes},
      {column(Type::binary), "\xff\0"s, "c = x'ff00' AND c = 0xFF00", yes},
      {column(Type::date), "2024-02-29", "c = '2024-02-29 00:00:00' AND c < '2024-02-29T00:01'", yes},
      {column(Type::datetime), "2024-02-29 10:00:00.50", "c = '2024-02-29 10:00:00.5' AND c > '2024-02-29'", yes},
      {column(Type::datetime), "0000-00-00 00:00:00", "c = '0000-00-00' AND c IS NOT NULL", yes},
      {column(Type::timestamp), "infinity", "c > '9999-12-31'", yes},
      {column(Type::time), "100:00:00", "c > '99:00:00' AND c > '-200:00'", yes},
      {column(Type::json), "null", "c IS NULL", no},
  };
  for (const auto& [column, cell, where, expected] : cases) {
    CAPTURE(where);
    CHECK(truth(column, cell, where) == expected);
  }
  CHECK_THROWS_AS(truth(integer, "abc", "c = 1"), BadValue);
}

TEST_CASE("a mistake in where is named with its line") {
  const Table table = table_of({named("count", column(Type::integer)), named("status", column(Type::enumeration)),
                                named("day", column(Type::date)), named("extra", column(Type::json)),
                                named("list", array_of(Type::text))});
  const std::vector<std::pair<std::string, std::string>> cases{
      {" ", "ends where it needs a column or a value"},
      {"count = 1 AND", "ends where"},
      {"count = AND", "has AND at character 9"},
      {"cuont = 1", "did you mean \"count\""},
      {"status = \"live\"", "single quotes"},
      {"status = 'live", "never closes"},
      {"status = 'live\\", "never closes"},
      {"status LIKE 'a%'", "has LIKE"},
      {"status", "a comparison"},
      {"status = 1", "single quotes"},
      {"count = 'one'", "a number"},
      {"count = day", "another kind"},
      {"count + 1 = 2", "arithmetic"},
      {"count == 1", "has =="},
      {"count = 1x", "not a number"},
      {"count = 1; DROP TABLE t", "has ;"},
      {"count IN ()", "has )"},
      {"count NOT 1", "IN or BETWEEN"},
      {"count IS 1", "NULL, TRUE or FALSE"},
      {"(count = 1", "needs )"},
      {"day > '29.2.2024'", "'2024-02-29'"},
      {"day > NOW()", "no functions"},
      {"extra = '{}'", "IS NULL"},
      {"list = 'a'", "IS NULL"},
      {"status = x'f'", "hex digits"},
      {"count = 0x31", "bytes in hex"},
      {std::string(100'000, '('), "nests more than 100 deep"},
  };
  for (const auto& [where, words] : cases) {
    CHECK_THROWS_AS(Filter(where, table, plain_rule().origin), SetupError);
    CHECK_THROWS_WITH(Filter(where, table, plain_rule().origin),
                      ContainsSubstring("tailrace.toml:14: ") && ContainsSubstring(words));
  }
}

TEST_CASE("a long chain of conditions does not count as nesting") {
  std::string where = "c = 0";
  for (int value = 1; value <= 20'000; ++value) where += " OR c = " + std::to_string(value);
  CHECK(truth(column(Type::integer), "20000", where) == yes);
}

}  // namespace
}  // namespace tailrace::test
