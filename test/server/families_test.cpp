// One rule fills many indices, and each row is in exactly the one that its values name.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

const std::string kOrders =
    "CREATE TABLE t (id INT PRIMARY KEY, tenant VARCHAR(300), placed DATETIME, qty INT DEFAULT 0);"
    "INSERT INTO t (id, tenant, placed) VALUES (1, 'Acme', '2026-01-31 23:59:59'), (2, 'acme', '2026-02-01'),"
    "(3, 'ÉLAN', '2026-02-15');";

struct Orders {
  explicit Orders(std::shared_ptr<Source> server = shared_source()) : box{std::move(server)} {}

  std::string rule(const std::string& ending, const std::string& lines = {},
                   const std::string& input = "table = 't'") const {
    return fmt::format("[[rule]]\n{}\nindex = '{}-{}'\nalias = '{}'\n{}\n", input, box.index(), ending, box.index(),
                       lines);
  }
  std::string member(const std::string& ending) const { return box.index() + "-" + ending; }
  Verdict member_holds(const std::string& ending, const std::string& where, const std::string& table = "t") const {
    return same_documents(box.expected(table, where), box.search.documents(member(ending)));
  }
  void block(const std::string& ending, bool blocked) const {
    box.search.call("PUT", fmt::format("/{}-{}/_settings", box.index(), ending),
                    blocked ? R"({"index.blocks.write":true})" : R"({"index.blocks.write":null})");
  }
  Outcome reindex(const Arguments& flags = {}) const { return box.run(Arguments{"reindex", box.index()} + flags); }

  Sandbox box;
};

}  // namespace

TEST_CASE_METHOD(Orders, "rows move between members by the log and by thin images", "[mysql-8.4][mariadb]") {
  box.begin(kOrders, {.rules = rule("{tenant}-{placed:%Y-%m}"), .source = "timezone = 'Europe/Berlin'"});
  CHECK(box.search.count(member("acme-2026-01")) == 2);
  CHECK(box.search.indices(box.index()).size() == 2);
  CHECK(box.run({"status"}).mentions("a family of 2"));
  CHECK(conforms(box.checkpoint(), "checkpoint"));

  box.configure({.rules = rule("{tenant}")});
  REQUIRE(box.catch_up().ok());
  CHECK(member_holds("acme", "id <= 2"));
  const auto image = GENERATE(as<std::string>{}, "FULL", "MINIMAL");
  box.sql("SET binlog_row_image = " + image +
          "; UPDATE t SET tenant = 'b' WHERE id = 1; UPDATE t SET tenant = 'c' WHERE id = 1;"
          "DELETE FROM t WHERE id = 2; UPDATE t SET id = 4, tenant = 'b' WHERE id = 3");
  REQUIRE(box.catch_up().ok());
  CHECK(member_holds("c", "id = 1"));
  CHECK(box.in_sync());
  CHECK(box.run({"verify"}).ok());

  box.sql("SET sql_log_bin = 0; UPDATE t SET tenant = 'b' WHERE id = 1");
  CHECK(box.run({"explain", box.index(), "1"}).mentions(member("b") + " lacks the document"));
  CHECK(box.run({"verify"}).mentions("1 missing, 1 extra"));
  CHECK(box.run({"resync", box.index(), "1"}).ok());
  CHECK(member_holds("b", "TRUE"));
  box.sql("TRUNCATE t");
  REQUIRE(box.catch_up().ok());
  CHECK(box.search.count(box.index()) == 0);
}

TEST_CASE_METHOD(Orders, "no value reaches an index outside its family", "[mysql-8.4]") {
  box.search.call("PUT", '/' + member("alien"), "{}");
  box.sql(kOrders +
          "DELETE FROM t WHERE id = 3; INSERT INTO t (id, tenant) VALUES (4, NULL), (5, ''), (6, '*'), (7, 'a,b'),"
          "(8, '../x'), (9, 'acme-000001'), (10, '000001'), (11, 'alien'), (12, 'a b'), (13, REPEAT('x', 250)),"
          "(14, 'second'), (15, 'third'), (16, 'c:d')");
  box.configure({.rules = rule("{tenant}", "max_indices = 2")});
  CHECK(box.catch_up().mentions("12 documents were refused"));
  CHECK(box.holds(box.expected("t", "id IN (1, 2, 14)")));
  CHECK(box.search.indices(box.index() + "-*").size() == 3);
  CHECK(box.search.count(member("alien")) == 0);
  const auto letters = box.run({"dead-letters", "list"});
  CHECK(letters.mentions("column tenant is NULL"));
  CHECK(letters.mentions("max_indices = 2"));

  CHECK(conforms(box.checkpoint(), "checkpoint"));

  box.sql(
      "DELETE FROM t WHERE id = 4; UPDATE t SET tenant = 'acme' WHERE id IN (5, 6);"
      "SET binlog_row_image = MINIMAL; DELETE FROM t WHERE id IN (7, 8); UPDATE t SET tenant = 'acme' WHERE id NOT IN "
      "(11, 15)");
  CHECK(box.catch_up().mentions("2 documents were refused"));
  box.configure({.rules = rule("{tenant}")});
  CHECK(box.run({"dead-letters", "retry"}).mentions("1 document was refused"));
  CHECK(box.run({"dead-letters", "list"}).mentions("not of this family"));
  box.search.remove(member("alien"));
  CHECK(box.run({"dead-letters", "retry"}).ok());
  CHECK(box.in_sync());
}

TEST_CASE_METHOD(Orders, "tables with the same ids each have their member", "[mysql-8.4]") {
  box.begin(
      "CREATE TABLE a (id INT PRIMARY KEY, v INT); CREATE TABLE b LIKE a;"
      "INSERT INTO a VALUES (1, 1), (2, 1); INSERT INTO b VALUES (1, 2), (2, 2)",
      {.rules = rule("{table}", "", "table_pattern = '.'")});
  box.sql("DELETE FROM a WHERE id = 1; CREATE TABLE c LIKE a; INSERT INTO c VALUES (2, 3)");
  REQUIRE(box.catch_up().ok());
  box.sql("SET sql_log_bin = 0; DELETE FROM b WHERE id = 2");
  CHECK(box.run({"verify", "--repair"}).mentions("0 missing, 1 extra"));
  for (const std::string table : {"a", "b", "c"}) CHECK(member_holds(table, "TRUE", table));
  box.sql("DROP TABLE a");
  CHECK(box.run({"verify", "--repair"}).exited(3));
  CHECK(box.search.count(member("a")) == 1);
}

TEST_CASE_METHOD(Orders, "a family keeps the documents of other states and of ignored deletes", "[mysql-8.4]") {
  box.begin(kOrders + "UPDATE t SET tenant = 'a'; CREATE TABLE u LIKE t",
            {.rules = rule("{tenant}", "on_delete = 'ignore'")});
  const auto all = box.expected();
  box.configure({.rules = rule("{tenant}", "", "table = 'u'"), .state = "path = 'other'"}, "other.toml");
  const Arguments other{"-c", "other.toml"};
  REQUIRE(box.catch_up(other).ok());
  box.sql("TRUNCATE u; DELETE FROM t WHERE id = 3");
  CHECK(box.catch_up(other).ok());
  box.configure({.rules = rule("of-{tenant}", "on_delete = 'ignore'")});
  CHECK(box.catch_up().ok());
  CHECK(member_holds("of-a", "TRUE"));
  CHECK(box.holds(all));
}

TEST_CASE_METHOD(Orders, "a member fails alone and is made again if it vanishes", "[mysql-8.4]") {
  box.begin(kOrders, {.rules = rule("{placed:%Y%m}")});
  block("202601", true);
  {
    auto service = box.start();
    box.sql("UPDATE t SET qty = 1; INSERT INTO t (id, placed) VALUES (4, '2026-01-01'), (5, '2026-03-01')");
    CHECK(eventually([&] { return member_holds("202602", "id IN (2, 3)"); }));
    CHECK(eventually([&] { return box.run({"status"}).mentions("parked: " + member("202601")); }));
    box.sql("UPDATE t SET placed = '2026-03-02' WHERE id = 1");
    CHECK(eventually([&] { return member_holds("202603", "id IN (1, 5)"); }));
    CHECK(eventually([&] { return contains(box.checkpoint(), R"("deleted":[{"id":"1")"); }));
    CHECK(conforms(box.checkpoint(), "checkpoint"));
    REQUIRE(service.kill());
  }
  block("202601", false);
  box.search.remove(member("202602-000001"));
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE_METHOD(Orders, "a family is reindexed as one and old members are left alone", "[mysql-8.4]") {
  box.begin(kOrders +
            "INSERT INTO t (id, placed) VALUES (4, '2001-01-01'), (5, '2002-01-01');"
            "UPDATE t SET placed = NOW() + INTERVAL id YEAR WHERE id <= 3");
  box.configure({.rules = rule("{placed:%Y}")});
  CHECK(box.run({"check"}).mentions("not a member of that family"));
  REQUIRE(reindex().ok());
  CHECK(box.in_sync());
  CHECK(box.run({"check"}).ok());

  box.configure({.rules = rule("{placed:%Y}", "ignore_older = '400d'")});
  box.search.remove(member("2001-000001"));
  box.search.call(
      "POST", "/_aliases",
      fmt::format(R"({{"actions":[{{"add":{{"index":"{}-2*","alias":"{}"}}}}]}})", box.index(), box.index("all")));
  const auto kept = box.expected("t", "id != 4");
  box.sql("UPDATE t SET qty = 1 WHERE id >= 4");
  REQUIRE(reindex({"--no-swap"}).ok());
  CHECK(box.search.count(member("000003")) == 3);
  REQUIRE(reindex({"--swap"}).ok());
  CHECK(box.holds(kept));
  CHECK(box.holds(kept, "all"));
  CHECK(box.search.indices(member("2002")) == std::vector{member("2002-000001")});

  const auto swapped_in = box.search.indices(box.index());
  box.sql("DELETE FROM t WHERE id = 1");
  REQUIRE(reindex({"--rollback"}).ok());
  CHECK(box.search.indices(box.index()) != swapped_in);
  CHECK(box.search.count(box.index()) == 3);
  CHECK(box.run({"verify"}).ok());
}

TEST_CASE_METHOD(Orders, "a family is filled from a dump and follows a query and cascades", "[mysql-8.4]") {
  box.sql(
      "CREATE TABLE p (id INT PRIMARY KEY, region VARCHAR(9)); INSERT INTO p VALUES (1, 'n'), (2, 's');"
      "CREATE TABLE t (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES p (id) ON UPDATE CASCADE ON DELETE "
      "CASCADE);"
      "INSERT INTO t VALUES (1, 1), (2, 1), (3, 2)");
  box.configure({.rules = rule("{p}")});
  REQUIRE(box.run({"backfill", "--dump", box.dump().string()}).ok());
  CHECK(member_holds("1", "p = 1"));
  box.configure({.rules = rule("{p}") + fmt::format("[[rule]]\nindex = '{0}-{{region}}'\nalias = '{0}'\nid = 'id'\n"
                                                    "query = 'SELECT t.id, p.region FROM t JOIN p ON p.id = t.p'",
                                                    box.index("q"))});
  REQUIRE(box.catch_up().ok());
  box.sql("UPDATE p SET id = 7, region = 'e' WHERE id = 1; DELETE FROM p WHERE id = 2");
  REQUIRE(box.catch_up().ok());
  CHECK(member_holds("7", "TRUE"));
  CHECK(box.search.count(box.index("q") + "-e") == 2);
  CHECK(box.run({"verify"}).ok());
}

TEST_CASE("a family follows polls and PostgreSQL's triggers", "[postgresql]") {
  const Orders orders{shared_source("postgresql")};
  const Sandbox& box = orders.box;
  const bool polls = GENERATE(false, true);
  box.sql("CREATE TABLE t (id int PRIMARY KEY, tenant text, v int); INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 2)");
  box.configure({.rules = orders.rule("{tenant}", polls ? "poll.tracking_column = 'v'" : ""),
                 .source = polls ? "mode = 'poll'" : ""});
  if (!polls) REQUIRE(box.run({"triggers", "install"}).ok());
  REQUIRE(box.catch_up().ok());
  box.sql("UPDATE t SET tenant = 'b', v = 3 WHERE id = 1");
  REQUIRE(box.catch_up().ok());
  CHECK(orders.member_holds("b", "id = 1"));
  CHECK(box.in_sync());
}

}  // namespace tailrace::test
