// Polling through ODBC drivers. SQLite runs beside PostgreSQL, which gets the same statements and is its oracle.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/proxies.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

// A sandbox whose source is reached through the server's own driver, or is a copy in SQLite.
struct OdbcSandbox : Sandbox {
  explicit OdbcSandbox(bool in_sqlite = false) : is_sqlite{in_sqlite} {}

  void sqlite(const std::string& statements) const {
    output_of({"sqlite3", "-bail", "-cmd", ".timeout 20000", folder / "shop.db"}, {.input = statements});
  }
  void change(const std::string& statements) const {
    sql(statements);
    if (is_sqlite) sqlite(statements);
  }
  std::string url(uint16_t port = 0) const {
    if (is_sqlite) return "odbc:Driver=SQLite3;Database=" + (folder / "shop.db").string();
    return fmt::format("odbc:Driver={{{} Unicode}};Server=127.0.0.1;Port={};Database={}",
                       is_mysql() ? "MariaDB" : "PostgreSQL", port == 0 ? source->port() : port, database);
  }
  std::string login() const { return fmt::format(";UID={};PWD={}", database, kPassword); }
  void use(const std::string& rules, const std::string& more = {}) const {
    configure({.rules = rules, .source_url = url() + login(), .source = more});
  }
  bool is_mysql() const { return source->scheme() == "mysql"; }

  const bool is_sqlite;
};

// Whether the test runs on SQLite. With PostgreSQL it runs twice.
bool each_driver() { return GENERATE(range(0, source_under_test() == "postgresql" ? 2 : 1)) == 1; }

}  // namespace

TEST_CASE("ODBC polls a composite key and finds its deletes", "[mariadb][postgresql]") {
  const OdbcSandbox box{each_driver()};
  CAPTURE(box.url());
  const std::string odd = box.is_mysql() ? R"('it''s \\ ? {é} 😀')" : R"('it''s \ ? {é} 😀')";
  box.change(fmt::format(R"(
      CREATE TABLE t (shop VARCHAR(20), id INT, qty INT, changed {} NULL, PRIMARY KEY (shop, id));
      INSERT INTO t SELECT CAST(n AS CHAR(4)), 1, 0, '2024-01-01 10:00:00' FROM {};
      INSERT INTO t VALUES ({}, -1, 0, '2024-01-01 10:00:01'), ('', 2, 0, NULL);)",
                         box.is_mysql() ? "DATETIME" : "TIMESTAMP(0)", sequence(1100), odd));
  box.use(box.rule(
      "t", "where = 'qty < 100'\nexclude = ['changed']\npoll = { tracking_column = 'changed', every = '200ms' }"));
  CHECK(box.run({"check"}).ok());
  const auto wanted = [&] { return without(box.expected("t", "qty < 100"), {"changed"}); };
  auto service = box.start();
  REQUIRE(box.comes_to_hold(service, wanted()));

  box.change(R"(UPDATE t SET qty = 1, changed = '2024-02-01 00:00:00' WHERE shop LIKE '1%' OR id = -1;
                UPDATE t SET qty = 100, changed = '2024-02-01 00:00:00' WHERE shop = '7';
                UPDATE t SET qty = 2 WHERE changed IS NULL;)");
  REQUIRE(box.comes_to_hold(service, wanted()));
  box.change("DELETE FROM t WHERE shop IN ('7', '8'); UPDATE t SET qty = 5 WHERE shop = '9';");
  CHECK(box.run({"resync", box.index(), "--where", "qty = 5"}).mentions("resynced 1 row"));
  CHECK(box.run({"verify"}).exited(3));
  CHECK(box.run({"verify", "--repair"}).ok());
  CHECK(box.holds(wanted()));
  CHECK(box.run({"explain", box.index(), "9:1"}).ok());
  CHECK(box.run({"status"}).ok());
  const auto outcome = service.stop();
  CHECK(outcome.ok());
  CHECK_FALSE(outcome.mentions(kPassword));
  CHECK_FALSE(contains(box.checkpoint(), kPassword));
}

TEST_CASE("ODBC reads queries and views and embeds", "[mariadb][postgresql]") {
  const OdbcSandbox box{each_driver()};
  CAPTURE(box.url());
  box.change(kItems + R"(
      CREATE TABLE part (item INT, line INT, label VARCHAR(9), PRIMARY KEY (item, line));
      INSERT INTO t VALUES (1, 5, 'a'), (2, 6, 'b'), (3, 0, 'c');
      INSERT INTO part VALUES (1, 1, 'x'), (1, 2, 'no'), (1, 3, 'y'), (2, 1, 'z');
      CREATE VIEW v AS SELECT id, CAST(qty * 2 AS INTEGER) AS twice FROM t;)");
  const std::string parts =
      "embed = [{ field = 'parts', table = 'part', many = true, limit = 9, on = { id = 'item' }, "
      "where_sql = \"part.label <> 'no'\" }]\n";
  const auto rules = [&](const std::string& columns) {
    return box.rule("t", "where_sql = 't.qty > 0'\ncomputed.twice = 'CAST(t.qty * 2 AS INTEGER)'\n" + parts) +
           box.rule("v", "id = 'id'") +
           fmt::format(
               "[[rule]]\nindex = '{}'\nid = 'id'\npoll.tracking_column = 'id'\n"
               "query = 'SELECT {} FROM t WHERE id > :sql_last_value ORDER BY id'",
               box.index("q"), columns);
  };
  box.sql("CREATE TABLE want AS SELECT t.*, qty * 2 AS twice FROM t; ALTER TABLE want ADD PRIMARY KEY (id)");
  box.use(rules("*"), box.is_mysql() || box.is_sqlite ? "" : "dialect = 'standard'");
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(
      embed(box.expected("want", "qty > 0"), box.expected("part", "label <> 'no'"), {"parts", "id", "item", true})));
  CHECK(box.holds(without(box.expected("want"), {"qty", "note"}), "v"));
  box.change("INSERT INTO t VALUES (4, 1, 'd');");
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(box.expected(), "q"));
  box.use(rules("id, note"));
  REQUIRE(box.run({"reindex", box.index("q")}).ok());
  CHECK(box.holds(without(box.expected(), {"qty"}), "q"));
}

TEST_CASE("ODBC gives values whole, under a config from init", "[mariadb][postgresql]") {
  const OdbcSandbox box{each_driver()};
  CAPTURE(box.url());
  std::string text;
  while (text.size() < 200'000) text += "é😀x";
  const std::string hex(300'000, 'f');
  const auto table = [&](const char* types, const std::string& bytes) {
    return fmt::format(R"(CREATE TABLE {0} (id BIGINT PRIMARY KEY, é {1}, ratio DOUBLE PRECISION, day DATE);
                          INSERT INTO {0} VALUES (9007199254740993, '{2}', {3}, 0.30000000000000004, '2024-02-29'),
                                                 (2, '', {4}, NULL, NULL);)",
                       box.index(), types, text, bytes, bytes.starts_with('X') ? "X''" : "''");
  };
  box.sql(box.is_mysql() ? table("LONGTEXT, bytes LONGBLOB", "X'000000" + hex + "'")
                         : table("TEXT, bytes BYTEA", "'\\x000000" + hex + "'"));
  if (box.is_sqlite) box.sqlite(table("TEXT, bytes BLOB", "X'000000" + hex + "'"));
  REQUIRE(box.run({"init", "--source", box.url() + box.login(), "--sink", box.search.url()}).ok());
  REQUIRE(box.run({"sync", "--until", "end"}, {.prefix = {"env", "TZ=Asia/Tokyo"}}).ok());
  Documents want = box.expected(box.index());
  want.at(0).source.set("bytes", {Json::Kind::string, ""});
  want.at(1).source.set("bytes", {Json::Kind::string, "AAAA" + std::string(200'000, '/')});
  CHECK(box.holds(want));
}

TEST_CASE("ODBC passes any password, and a stop request ends a silent query", "[mariadb][postgresql]") {
  const OdbcSandbox box;
  const std::string password = "a;Port=1}{ +%41é" + std::string{kPassword};
  box.sql(kItems + add_items(3) +
          fmt::format("ALTER USER {} {} '{}'", box.database, box.is_mysql() ? "IDENTIFIED BY" : "PASSWORD", password));
  TcpProxy proxy{box.source->port()};
  write_file(box.folder / "secret", password);
  box.configure({.rules = box.rule("t", "poll.every = '100ms'"),
                 .source_url = box.url(proxy.port()),
                 .source = fmt::format("user = '{}'\npassword_command = ['cat', 'secret']", box.database)});
  auto service = box.start();
  REQUIRE(box.converges(service));
  proxy.cut();
  box.sql(add_items(1, 3));
  REQUIRE(box.converges(service));
  proxy.hold_reply_with("held back");
  box.sql("UPDATE t SET note = 'held back'");
  REQUIRE(eventually([&] { return proxy.is_holding(); }));
  service.signal(SIGTERM);
  CHECK(service.wait(20s).ok());
}

TEST_CASE("ODBC explains a bad set-up without its password", "[mariadb]") {
  const OdbcSandbox box;
  const auto init = [&](const std::string& url) { return box.run({"init", "--source", url}); };
  CHECK(init("odbc:Driver=Nothing" + box.login()).refused("SQLite3"));
  CHECK(init("odbc:DSN=Nothing" + box.login()).refused("data sources"));
  CHECK(init(box.url() + fmt::format(";UID={0};PWD={0}", kPassword)).refused("***"));
  CHECK(init("odbc:Driver=SQLite3;Database=missing.db").refused("missing.db"));
  CHECK_FALSE(exists(box.folder / "missing.db"));
  const std::string url = box.url() + box.login();
  for (const Arguments& misplaced :
       {Arguments{"check", url}, {"check", "-c", url}, {"reindex", url}, {"check", "--sink", url}})
    CHECK(box.run(misplaced).exited(2));
}

TEST_CASE("ODBC takes a table as its server has it and not as its driver lists it", "[postgresql]") {
  const OdbcSandbox box{each_driver()};
  if (box.is_sqlite) {
    box.sqlite("CREATE TABLE t (id REAL PRIMARY KEY, twice INT AS (v * 2), v INT, flag TEXT)");
  } else {
    box.sql(
        "CREATE TABLE t (id numeric, twice int GENERATED ALWAYS AS (v * 2) STORED, v int, flag bit, PRIMARY KEY (id) "
        "INCLUDE (v))");
  }
  const std::string insert = "INSERT INTO t (id, v, flag) VALUES (1.5, 2, '1')";
  box.is_sqlite ? box.sqlite(insert) : static_cast<void>(box.sql(insert));
  box.use(box.rule());
  const auto printed = box.run({"backfill", "--dry-run"});
  CHECK(printed.mentions(R"("_id":"1.5")"));
  CHECK(printed.mentions(R"({"id":1.5,"twice":4,"v":2,"flag":"1"})"));
}

TEST_CASE("a key that its literal does not find deletes nothing", "[postgresql]") {
  const OdbcSandbox box{true};
  // The driver spells the bytes X'AB' as that text, which does not equal them. The first rows are found as witnesses.
  box.sqlite("CREATE TABLE t (id TEXT PRIMARY KEY); INSERT INTO t SELECT n FROM " + sequence(99) +
             " UNION ALL SELECT quote(X'AB')");
  box.use(box.rule());
  REQUIRE(box.catch_up().ok());
  box.sqlite("UPDATE t SET id = X'AB' WHERE id LIKE 'X%'");
  CHECK(box.run({"verify", "--repair"}).mentions("does not find it"));
  CHECK(box.search.count(box.index()) == 100);

  // These times are found, although no literal is spelled as they are.
  box.sqlite(R"(CREATE TABLE u (at DATETIME PRIMARY KEY);
                INSERT INTO u VALUES ('2024-01-01T10:00:00.000Z'), ('2024-01-01 12:00:00+01:00'), ('2024-01-02');)");
  box.use(box.rule("u"));
  REQUIRE(box.catch_up().ok());
  box.sqlite("DELETE FROM u WHERE at = '2024-01-02'");
  CHECK(box.run({"verify", "--repair"}).ok());
  CHECK(box.search.count(box.index("u")) == 2);
}

}  // namespace tailrace::test
