// What a rule can say about one table.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {

TEST_CASE("where holds on every path, and a changed rule is reconciled", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  const std::string where = "(qty IN (1, 2) OR NOT qty < 7) AND note IS NOT NULL";
  box.begin(kItems + add_items(100), {.rules = box.rule("t", fmt::format("where = '{}'", where))});
  CHECK(box.holds(box.expected("t", where)));
  box.sql(shuffle_items(1, 100, 100) + "UPDATE t SET qty = NULL WHERE id % 5 = 0");
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(box.expected("t", where)));
  const auto imported = box.run({"backfill", "--dry-run", "--dump", box.dump()});
  CHECK(same_documents(box.expected("t", where), apply_bulk(imported.out)));

  box.configure({.rules = box.rule("t", "where = 'qty < 2'\ncolumns = ['id', 'qty']")});
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(without(box.expected("t", "qty < 2"), {"note"})));
}

TEST_CASE("an excluded column stays out when it is renamed", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + add_items(5), {.rules = box.rule("t", "exclude = ['note']")});
  box.sql("ALTER TABLE t RENAME COLUMN note TO remark; UPDATE t SET qty = 7");
  REQUIRE(box.catch_up().ok());
  box.sql("UPDATE t SET qty = 8 WHERE id = 1");
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(without(box.expected("t"), {"remark"})));
  CHECK(box.run({"verify"}).ok());
}

TEST_CASE("fields are renamed and converted", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  box.begin(R"(CREATE TABLE t (id INT PRIMARY KEY, code CHAR(3) NOT NULL UNIQUE, tags TEXT, live TINYINT, doc TEXT,
                               attrs JSON, big BIGINT, guid BINARY(16), digest BLOB, seen INT, millis BIGINT, at DATETIME))",
            {.rules = box.rule("t", R"(id = ['code']
               [rule.fields]
               tags = { as = 'labels', type = 'list' }
               live = { type = 'boolean' }
               doc = { type = 'json' }
               attrs = { type = 'object' }
               big = { type = 'string' }
               guid = { type = 'uuid' }
               digest = { type = 'hex' }
               seen = { type = 'epoch_seconds' }
               millis = { type = 'epoch_millis' })"),
             .source = "timezone = 'Europe/Berlin'"});
  box.sql(R"(INSERT INTO t VALUES (1, 'abc', 'red,blue', 1, '[1, 2]', '{"size": "XL"}', 9007199254740993,
             0x00112233445566778899aabbccddeeff, 0xbeef, 86400, 86400123, '2024-07-01 12:00:00'))");
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds({{"abc", Json::parse(R"({"id":1,"code":"abc","labels":["red","blue"],"live":true,"doc":[1,2],
      "attrs":{"size":"XL"},"big":"9007199254740993","guid":"00112233-4455-6677-8899-aabbccddeeff","digest":"beef",
      "seen":"1970-01-02T00:00:00Z","millis":"1970-01-02T00:00:00.123Z","at":"2024-07-01T10:00:00Z"})")}}));
  CHECK(box.search.count(box.index(), R"({"match":{"attrs.size":"XL"}})") == 1);
}

TEST_CASE("an update of no mapped column sends nothing", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + add_items(5), {.rules = box.rule("t", "exclude = ['qty']")});
  box.sql("UPDATE t SET qty = qty + 1; UPDATE t SET note = 'seen' WHERE id = 3");
  CHECK(parse_bulk(box.catch_up({"--dry-run"}).out).size() == 1);
}

TEST_CASE("routing follows a row through changes and deletes", "[mysql-8.4]") {
  const Sandbox box;
  write_file(box.folder / "shards.json", R"({"settings":{"number_of_shards":3}})");
  box.begin(kItems + add_items(40), {.rules = box.rule("t", "routing = 'qty'\nmapping = 'shards.json'")});
  box.sql(shuffle_items(1, 100, 40) +
          "SET binlog_row_image = MINIMAL; UPDATE t SET qty = qty + 1 WHERE id % 3 = 0;"
          "DELETE FROM t WHERE id % 4 = 0");
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
  for (const auto& document : box.search.documents(box.index())) CHECK(document.routing == document.source["qty"].text);
  const auto settings = box.search.call("GET", '/' + box.index() + "/_settings").items.at(0);
  CHECK(settings["settings"]["index"]["number_of_shards"].text == "3");
}

TEST_CASE("documents pass through a pipeline", "[mysql-8.4]") {
  const Sandbox box;
  const auto pipeline = "/_ingest/pipeline/" + box.database;
  box.search.call("PUT", pipeline, R"({"processors":[{"remove":{"field":"qty"}}]})");
  box.begin(kItems + add_items(3), {.rules = box.rule("t", fmt::format("pipeline = '{}'", box.database))});
  box.sql(add_items(3, 3));
  CHECK(box.catch_up().ok());
  CHECK(box.holds(without(box.expected(), {"qty"})));
  CHECK(box.run({"verify"}).ok());
  box.search.call("DELETE", pipeline);
}

TEST_CASE("ignored deletes outlast a reconcile", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + add_items(5), {.rules = box.rule("t", "on_delete = 'ignore'")});
  const auto before = box.expected();
  box.sql("DELETE FROM t WHERE id = 1; TRUNCATE t");
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(before));
}

TEST_CASE("updates keep the fields of other programs and replace ours whole", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(
      R"(CREATE TABLE t (id INT PRIMARY KEY, note TEXT, attrs JSON); INSERT INTO t VALUES (1, 'x', '{"a":1,"b":2}'))",
      {.rules = box.rule("t", "write = 'update'")});
  box.search.call("POST", '/' + box.index() + "/_update/1", R"({"doc":{"score":7}})");
  box.sql(R"(UPDATE t SET note = NULL, attrs = '{"b":3}')");
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds({{"1", Json::parse(R"({"id":1,"attrs":{"b":3},"score":7})")}}));
  CHECK(box.run({"verify"}).ok());
}

TEST_CASE("a pattern gathers shards, also those that appear later", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  const auto shard = [](const std::string& name) {
    return fmt::format("CREATE TABLE {0} LIKE t; INSERT INTO {0} SELECT * FROM t;", name);
  };
  box.begin(kItems + add_items(3) + shard("part_1") + shard("part_2") + shard("part_2_old"),
            {.rules = fmt::format("[[rule]]\ndatabase_pattern = '{}.*'\ntable_pattern = 'part_[0-9]+'\n"
                                  "index = '{}'\nid_prefix = '{{table}}-'",
                                  box.database, box.index())});
  box.sql(shard("part_3") + shard("staged") +
          "RENAME TABLE staged TO part_4; TRUNCATE part_1; DELETE FROM part_2 LIMIT 1");
  REQUIRE(box.catch_up().ok());
  Documents want;
  for (const std::string table : {"part_2", "part_3", "part_4"})
    want = want + with_id_prefix(box.expected(table), table + '-');
  CHECK(box.holds(want));
}

TEST_CASE("a thousand tables match one rule", "[mariadb][slow]") {
  const Sandbox box(own_mysql());
  std::string tables;
  Documents want;
  for (int n = 0; n < 1000; ++n) {
    tables += fmt::format("CREATE TABLE s{0} (id INT PRIMARY KEY) ENGINE MEMORY; INSERT INTO s{0} VALUES (1);", n);
    want.push_back({fmt::format("s{}-1", n), Json::parse(R"({"id":1})")});
  }
  box.begin(tables, {.rules = fmt::format("[[rule]]\ntable_pattern = 's.*'\nindex = '{}'\nid_prefix = '{{table}}-'",
                                          box.index())});
  box.sql("DELETE FROM s999");
  want.pop_back();
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(want));
}

TEST_CASE("a file sink appends bulk lines", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + add_items(20), {.sink_url = "file:changes.ndjson"});
  box.sql(shuffle_items(1, 50, 40));
  REQUIRE(box.catch_up().ok());
  CHECK(same_documents(box.expected(), apply_bulk(read_file(box.folder / "changes.ndjson"))));
}

}  // namespace tailrace::test
