#include "protocol/query/tokens.hpp"

#include "test/catch.hpp"

namespace tailrace::query {
namespace {

// Each token but the blanks, after a letter for its kind.
std::string listed(std::string_view sql, Dialect dialect) {
  std::string whole;
  std::string list;
  for (const Token& token : tokenize(sql, dialect)) {
    whole += token.text;
    if (token.kind == Token::Kind::blank) continue;
    list += std::string{list.empty() ? "" : " "} + "_wqsnpy?"[static_cast<size_t>(token.kind)] + "=";
    list += token.text;
  }
  CHECK(whole == sql);
  return list;
}

TEST_CASE("MySQL's text is split as the server splits it") {
  const auto [sql, tokens] = GENERATE(table<std::string, std::string>({
      {"a<=>`b``c` # d\n-- e\n/* f /* */--1", "w=a y=<=> q=`b``c` y=- y=- n=1"},
      {R"('a\'b''c' "d" _utf8mb4'e' x'0f')", R"(s='a\'b''c' s="d" w=_utf8mb4 s='e' s=x'0f')"},
      {"1a t.1 1.5e-3 .5 0x1F 1e1from", "w=1a w=t y=. w=1 n=1.5e-3 n=.5 n=0x1F n=1e1 w=from"},
      {"{database}.{table}_items {d}", "w={database} y=. w={table}_items y={ w=d y=}"},
      {"a=:low ':no' @v:=@@w", "w=a y== p=:low s=':no' y=@ w=v y=:= y=@@ w=w"},
      {"/*!50700 a */ /*M! b */ /*+ c */ 'd", "?=/*!50700 a */ ?=/*M! b */ ?='d"},
  }));
  CHECK(listed(sql, Dialect::mysql) == tokens);
}

TEST_CASE("PostgreSQL's text is split as the server splits it") {
  const auto [sql, tokens] = GENERATE(table<std::string, std::string>({
      {"a::text#>>\"b\"\"c\"--d\n/* e /* f */ g */", "w=a y=:: w=text y=#>> q=\"b\"\"c\""},
      {R"('a\' E'b\'' $$c'$$ $x$ $$ $x$ $1)", R"(s='a\' s=E'b\'' s=$$c'$$ s=$x$ $$ $x$ y=$ n=1)"},
      {"E'a' -- b\n'\\'' c", "s=E'a' -- b\n'\\'' w=c"},
      {"a=-1 a[1:n] a>:low::int", "w=a y== y=- n=1 w=a y=[ n=1 y=: w=n y=] w=a y=> p=:low y=:: w=int"},
      {"U&\"a\" /* b", "?=U&\"a\" ?=/* b"},
  }));
  CHECK(listed(sql, Dialect::postgresql) == tokens);
}

TEST_CASE("a name loses its quotes, and PostgreSQL folds and cuts it") {
  const auto name = [](const std::string& sql, Dialect dialect) {
    return name_of(tokenize(sql, dialect).at(0), dialect);
  };
  CHECK(name("Ab", Dialect::mysql) == "Ab");
  CHECK(name("`A``b`", Dialect::mysql) == "A`b");
  CHECK(name("Ab", Dialect::postgresql) == "ab");
  CHECK(name("\"A\"\"b\"", Dialect::postgresql) == "A\"b");
  CHECK(name(std::string(62, 'a') + "é", Dialect::postgresql) == std::string(62, 'a'));
}

}  // namespace
}  // namespace tailrace::query
