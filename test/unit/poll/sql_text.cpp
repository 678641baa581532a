#include "lib/source/sql_text.hpp"

#include "test/catch.hpp"

namespace tailrace {

using enum query::Dialect;

TEST_CASE("the parameter is replaced only where it is one") {
  const auto [dialect, untouched] = GENERATE(table<query::Dialect, std::string>({
      {mysql, R"(':sql_last_value' 'it''s :sql_last_value' 'it\'s :sql_last_value' ":sql_last_value")"},
      {mysql, "`:sql_last_value\\` /* :sql_last_value */ # :sql_last_value\n -- :sql_last_value\n"},
      {mysql, ":sql_last_values 1--"},
      {postgresql, R"('\' E'\' :sql_last_value' ":sql_last_value" x::sql_last_value a[n:sql_last_value] AND)"},
      {postgresql, "$$:sql_last_value$$ $a$ $$ :sql_last_value $a$ /* /* */ :sql_last_value */ --:sql_last_value\n #"},
  }));
  CHECK(SqlText{untouched + ":sql_last_value::int", dialect}.with({{kLastValue, "-1"}}) == untouched + "(-1)::int");
  CHECK_FALSE(SqlText{untouched + " ':sql_last_value", dialect}.parameters().contains(kLastValue));
}

TEST_CASE("a read of all rows drops the lower bounds, and nothing else") {
  const auto dialect = GENERATE(mysql, postgresql);
  const SqlText bounds{"(a>:sql_last_value) OR b >= /* > */ :sql_last_value -- c\nORDER BY a", dialect};
  CHECK(bounds.without_lower_bounds().with() == "(a IS NOT NULL) OR b  IS /* > */  NOT NULL -- c\nORDER BY a");

  const std::string other = GENERATE("a > :sql_last_value - 5", "a <> :sql_last_value", "a -> :sql_last_value",
                                     "a >> :sql_last_value", "a <=> :sql_last_value", "a > f(:sql_last_value)",
                                     "a > :sql_last_value::int", "a = -- >\n:sql_last_value", ":sql_last_value < a");
  const SqlText text{other, dialect};
  CHECK(text.without_lower_bounds().with() == other);
}

TEST_CASE("only a limit on the whole result counts") {
  CHECK(SqlText{"SELECT a FROM t Limit 5", mysql}.is_limited());
  CHECK(SqlText{"SELECT a FROM t FETCH FIRST ROW ONLY", postgresql}.is_limited());
  CHECK_FALSE(SqlText{"SELECT t.limit, `limit`, (SELECT 1 LIMIT 1) FROM t", mysql}.is_limited());
}

TEST_CASE("a piece of SQL must stay one unit in parentheses") {
  CHECK(SqlText{"f(')', `(`) /* ; */ ; -- )", mysql}.is_enclosed());
  CHECK(SqlText{"a ; -- b", mysql}.with() == "a");
  for (const char* sql : {"a) OR (b", "f(a", "a; b"}) CHECK_FALSE(SqlText{sql, mysql}.is_enclosed());
}

TEST_CASE("a table's name is filled in as a name, and never in a string") {
  const auto quote = [](std::string_view name) { return "<" + std::string{name} + ">"; };
  const SqlText text{"{database}.{table}_items.a = `{table}`.b AND c = '{table}'", mysql};
  CHECK(text.for_table({"d", "t 1"}, quote).with() == "<d>.<t 1_items>.a = <t 1>.b AND c = '{table}'");
}

}  // namespace tailrace
