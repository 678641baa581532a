// The three uses: the service, a backfill from a dump, and a resume from a position.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {

TEST_CASE("the service backfills, follows, and saves on a signal", "[mysql][mariadb]") {
  const Sandbox box;
  box.sql(kItems + add_items(300));
  box.configure();
  for (const int signal : {SIGTERM, SIGINT}) {
    auto service = box.start();
    box.sql(shuffle_items(signal, 200));
    REQUIRE(box.converges(service));
    CHECK(service.stop(signal).ok());
  }
  CHECK(conforms(box.checkpoint(), "checkpoint"));

  const auto again = box.catch_up({"--dry-run"});
  CHECK(again.ok());
  CHECK(again.out.empty());
}

TEST_CASE("status follows its schema with and without a service", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  box.begin(kItems + add_items(3));
  CHECK(conforms(box.run({"status", "--json"}).out, "status"));
  auto service = box.start();
  box.sql(add_items(3, 3));
  REQUIRE(box.converges(service));
  CHECK(conforms(box.run({"status", "--json"}).out, "status"));
}

TEST_CASE("two URLs sync every table that has a key", "[mysql-8.4]") {
  const Sandbox box;
  // With no rules an index is named after its table.
  const auto keyed = box.index("keyed");
  box.sql(fmt::format(R"(CREATE TABLE {0} (id INT PRIMARY KEY); INSERT INTO {0} VALUES (1), (2);
                         CREATE TABLE {1} (n INT); INSERT INTO {1} VALUES (1))",
                      keyed, box.index("keyless")));
  const auto outcome = box.catch_up({"--source", box.source_url(), "--sink", box.search.url()});
  CHECK(outcome.ok());
  CHECK(outcome.mentions("keyless"));
  CHECK(box.holds(box.expected(keyed), "keyed"));
  CHECK(box.search.indices(box.index("keyless") + '*').empty());
}

TEST_CASE("from and until bound what is applied", "[mysql][mariadb]") {
  const Sandbox box;
  box.sql(kItems + add_items(1));
  box.configure();
  const auto from = box.mysql().position();
  box.sql(add_items(1, 1) + "FLUSH BINARY LOGS;" + add_items(1, 2));
  const auto until = box.mysql().position();
  box.sql(add_items(1, 3));

  REQUIRE(box.run({"sync", "--from", from, "--until", until}).ok());
  CHECK(box.holds(box.expected("t", "id IN (2, 3)")));
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(box.expected("t", "id > 1")));

  box.search.call("DELETE", '/' + box.index() + "/_doc/2");
  REQUIRE(box.catch_up({"--from", from}).ok());
  CHECK(box.holds(box.expected("t", "id > 1")));
}

TEST_CASE("from finds DDL that lies behind large transactions and a new file", "[mysql][mariadb]") {
  const bool is_altered = GENERATE(true, false);
  const Sandbox box;
  box.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); CREATE TABLE filler (text TEXT)");
  box.configure();
  const auto from = box.mysql().position();
  // Each has more events than the server is asked to list at once.
  const auto large = fmt::format("INSERT INTO filler SELECT REPEAT('x', 5000) FROM {};", sequence(1500));
  box.sql("INSERT INTO t VALUES (1, 2, 3);" + large + "FLUSH BINARY LOGS;" + large);
  box.sql(is_altered ? "ALTER TABLE t MODIFY a INT AFTER b" : "ALTER TABLE filler ADD n INT");

  const auto read_before = box.rows_read();
  REQUIRE(box.catch_up({"--from", from}).ok());
  CHECK((box.rows_read() > read_before) == is_altered);
  CHECK(box.in_sync());
}

TEST_CASE("from refuses a place inside a transaction before it creates an index", "[mysql][mariadb]") {
  const Sandbox box;
  box.sql(kItems);
  box.configure();
  const auto from = split(box.mysql().position(), ':');
  box.sql((box.mysql().is_mariadb() ? "" : "SET binlog_rows_query_log_events = ON;") + add_items(1));
  const auto events = box.sql(fmt::format("SHOW BINLOG EVENTS IN '{}' FROM {}", from.at(0), from.at(1)));
  int tried = 0;
  for (const auto& event : events) {
    if (event.at(2) != "Rows_query" && event.at(2) != "Table_map") continue;
    CHECK(box.catch_up({"--from", from.at(0) + ':' + event.at(1)}).refused("start of a transaction"));
    if (++tried == 2) break;
  }
  CHECK(tried > 0);
  CHECK(box.search.indices(box.index() + '*').empty());
}

TEST_CASE("from now skips the backfill, and skipping past a checkpoint reconciles", "[mysql-8.4]") {
  const Sandbox box;
  box.sql(kItems + add_items(2));
  box.configure();
  REQUIRE(box.catch_up({"--from", "now"}).ok());
  CHECK(box.holds({}));
  box.sql(add_items(2, 2));
  REQUIRE(box.catch_up({"--from", "now"}).ok());
  CHECK(box.in_sync());
}

TEST_CASE("from takes a time", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  box.sql(kItems + add_items(1) + "DO SLEEP(1.1)");
  box.configure();
  const auto time = box.sql("SELECT DATE_FORMAT(UTC_TIMESTAMP() + INTERVAL 2 HOUR, '%Y-%m-%dT%T+02:00')").at(0).at(0);
  box.sql(add_items(1, 1));
  REQUIRE(box.catch_up({"--from", time}).ok());
  CHECK(box.holds(box.expected("t", "id = 2")));
}

TEST_CASE("sync carries on from the position of a dump", "[mysql][mariadb]") {
  const Sandbox box;
  box.sql(kItems + add_items(500));
  const auto dump = box.dump();
  const auto dumped = box.expected();
  box.sql(shuffle_items(1, 100));

  const ClosedPort no_server;
  box.configure({.source_url = box.source_url(no_server.port())});
  REQUIRE(box.run({"backfill", "--dump", dump}).ok());
  CHECK(box.holds(dumped));
  CHECK(conforms(box.checkpoint(), "checkpoint"));
  CHECK(box.run({"backfill", "--dump", dump}).refused("--force"));
  CHECK(box.run({"backfill", "--dump", dump, "--force"}).ok());

  box.configure();
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE("sync makes up for the rows and the digits that a dump lacks", "[mysql-8.4][mariadb]") {
  const auto [column, flag] = GENERATE(table<std::string, std::string>(
      {{"DOUBLE", "--no-data"}, {"DOUBLE", "--where=id=1"}, {"DOUBLE(10,2)", "--quick"}}));
  CAPTURE(column, flag);
  const Sandbox box;
  box.sql(fmt::format("CREATE TABLE t (id INT PRIMARY KEY, price {}); INSERT INTO t VALUES (1, 1.14), (2, 2)", column));
  box.configure();
  REQUIRE(box.run({"backfill", "--dump", box.dump("dump.sql", {flag})}).ok());
  REQUIRE(box.catch_up().ok());
  CHECK(box.run({"verify"}).ok());
}

TEST_CASE("a pattern does not import the server's own tables", "[mysql-8.4]") {
  const Sandbox box;
  write_file(box.folder / "all.sql",
             "USE mysql; CREATE TABLE user (id INT PRIMARY KEY); INSERT INTO user VALUES (1);\n"
             "USE shop; CREATE TABLE item (id INT PRIMARY KEY); INSERT INTO item VALUES (2);\n");
  box.configure({.rules = "[[rule]]\ndatabase_pattern = '.*'\ntable_pattern = '.*'"});
  CHECK(box.run({"backfill", "--dump", "all.sql", "--dry-run"}).out ==
        "{\"index\":{\"_index\":\"item\",\"_id\":\"2\"}}\n{\"id\":2}\n");
}

TEST_CASE("dumps of every style and packing give the same documents", "[mysql][mariadb]") {
  const Sandbox box;
  box.sql(R"(CREATE TABLE t (id INT PRIMARY KEY, words TEXT, bytes BLOB, bits BIT(9));
             INSERT INTO t VALUES (1, 'é\');\n-- no comment', 0x5c270a00ff, 39), (2, '', '', NULL))");
  box.configure();
  const auto want = box.expected();
  const auto check_import = [&](const std::string& file, const std::string& input = {}) {
    const auto outcome = box.run({"backfill", "--dry-run", "--dump", file}, {.input = input});
    CHECK(outcome.ok());
    CHECK(same_documents(want, apply_bulk(outcome.out)));
  };

  for (const std::string style : {"--hex-blob", "--replace", "--insert-ignore", "--complete-insert", "--compact",
                                  "--skip-extended-insert", "--skip-quote-names", "--databases", "--skip-comments"}) {
    CAPTURE(style);
    check_import(box.dump("styled.sql", {style}));
  }
  const auto plain = box.dump();
  check_import("-", read_file(plain));
  write_file(box.folder / "edited.sql", "\xef\xbb\xbf" + replace_all(read_file(plain), "\n", "\r\n"));
  check_import("edited.sql");
  output_of({"gzip", "-k", plain});
  check_import("dump.sql.gz");
  output_of({"zstd", "-q", plain});
  check_import("dump.sql.zst");
}

TEST_CASE("one row gives the same bytes from the binlog, a dump and a SELECT", "[mysql][mariadb]") {
  const Sandbox box;
  const ClosedPort no_sink;
  box.sql(R"(CREATE TABLE t (z INT PRIMARY KEY, unset INT, price DECIMAL(5,3), d DOUBLE, at TIMESTAMP(1) NULL,
                             b BINARY(3), word CHAR(9) CHARSET latin1, span TIME))");
  box.configure({.sink_url = no_sink.url()});
  const auto from = box.mysql().position();
  box.sql(
      "SET time_zone = '+01:00'; INSERT INTO t VALUES (1, NULL, 0.5, 0.3, '2024-03-01 00:30:00', 'a', 'ü\"', "
      "'-1:0:0')");

  for (const auto& path : {Arguments{"sync", "--from", from, "--until", "end"},
                           Arguments{"backfill", "--dump", box.dump()}, Arguments{"backfill"}}) {
    const auto outcome = box.run(path + Arguments{"--dry-run"});
    REQUIRE(outcome.ok());
    const auto actions = parse_bulk(outcome.out);
    REQUIRE(actions.size() == 1);
    CHECK(actions[0].meta["_index"].text == box.index());
    CHECK(actions[0].source ==
          R"({"z":1,"price":0.500,"d":0.3,"at":"2024-02-29T23:30:00.0Z","b":"YQAA","word":"ü\"","span":"-01:00:00"})");
  }
  CHECK_FALSE(fs::exists(box.folder / "state"));
}

TEST_CASE("generated mappings stand behind an alias and answer queries", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(R"(CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, name VARCHAR(30), price DECIMAL(6,2), extra JSON,
                               place POINT SRID 4326);
               INSERT INTO t VALUES (1, '2001-01-01', 3, '{"a": 1}', NULL),
                 (18446744073709551615, 'Mill Wheel', 3.25, '{"a": {"b": 1}}', ST_SRID(POINT(2, 48), 4326)))");
  box.sql("ALTER TABLE t ADD code VARCHAR(20); UPDATE t SET code = IF(id = 1, '2002-02-02', 'no date') ORDER BY id");
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
  CHECK(box.search.indices(box.index()) == std::vector{box.index() + "-000001"});
  for (const auto* query : {R"({"match":{"name":"wheel"}})", R"({"term":{"name.keyword":"Mill Wheel"}})",
                            R"({"range":{"price":{"gt":3.2}}})", R"({"range":{"id":{"gt":9223372036854775807}}})",
                            R"({"geo_distance":{"distance":"1km","place":{"lon":2,"lat":48}}})"}) {
    CAPTURE(query);
    CHECK(box.search.count(box.index(), query) == 1);
  }
}

}  // namespace tailrace::test
