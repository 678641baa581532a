// Queries and views that could lose rows or parts of values without a word.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

struct Polled : Sandbox {
  void poll(const std::string& rules) const { configure({.rules = rules, .source = "mode = 'poll'"}); }
  void poll_query(const std::string& query, const std::string& tracking_column = {}) const {
    poll(fmt::format("[[rule]]\nindex = '{}'\nid = 'id'\nquery = '''{}'''\n{}", index(), query,
                     tracking_column.empty() ? "" : "poll.tracking_column = '" + tracking_column + "'"));
  }
};

}  // namespace

TEST_CASE_METHOD(Polled, "a query gives the rows below the first last value", "[mysql][mariadb][postgresql]") {
  sql("CREATE TABLE t (id BIGINT PRIMARY KEY, day DATE);"
      "INSERT INTO t VALUES (-9223372036854775807 - 1, '1000-01-01'), (0, '1970-01-01'), (1, '2024-01-01')");
  const std::string column = GENERATE("id", "day");
  poll_query(fmt::format("SELECT * FROM t WHERE {0} > :sql_last_value ORDER BY {0}", column), column);
  const auto outcome = catch_up();
  REQUIRE(outcome.ok());
  CHECK_FALSE(outcome.mentions("left out"));
  CHECK(in_sync());

  poll_query(fmt::format("SELECT * FROM t WHERE :sql_last_value < {}", column), column);
  CHECK(run({"check"}).mentions("may be left out"));
  CHECK(catch_up({"--dry-run"}).mentions("may be left out"));
}

TEST_CASE_METHOD(Polled, "a long GROUP_CONCAT is whole and a truncated value is an error", "[mysql][mariadb]") {
  sql(kItems + add_items(3));
  poll_query("SELECT 1 id, GROUP_CONCAT(REPEAT('x', 400000) SEPARATOR '') note FROM t");
  REQUIRE(catch_up().ok());
  CHECK(search.documents(index()).at(0).source["note"].text.size() == 1'200'000);

  poll_query("SELECT id, REPEAT(note, @@max_allowed_packet) note FROM t");
  CHECK(catch_up().exited(3));
  CHECK(run({"dead-letters", "list"}).mentions("truncated"));
}

TEST_CASE_METHOD(Polled, "more than one row with an id is an error", "[mysql][mariadb][postgresql]") {
  sql(kItems + add_items(100) + "UPDATE t SET qty = id; CREATE VIEW v AS SELECT qty id, id serial FROM t");
  if (GENERATE(true, false)) {
    poll_query("SELECT qty id, id serial FROM t WHERE id > :sql_last_value", "serial");
  } else {
    poll(rule("v", "id = 'id'"));
  }
  REQUIRE(catch_up().ok());

  // The first page ends with the 64th row.
  sql("INSERT INTO t VALUES (101, 64, 'twin')");
  for (const Arguments& command : {Arguments{"sync", "--until", "end"}, {"check"}, {"verify"}, {"backfill"}}) {
    CAPTURE(command);
    const auto outcome = run(command);
    CHECK(outcome.refused("more than one row"));
    CHECK(outcome.mentions("(id) = (64)"));
  }
  sql("DELETE FROM t WHERE id = 101");
  CHECK(catch_up().ok());
  CHECK(run({"verify"}).ok());

  poll(rule("t", "id = 'qty'"));
  CHECK(catch_up().refused("more than one row"));
}

TEST_CASE_METHOD(Polled, "a key that an inheriting table repeats is an error", "[postgresql]") {
  sql(kItems + add_items(3) + "CREATE TABLE heir () INHERITS (t); INSERT INTO heir VALUES (2)");
  poll(rule());
  CHECK(catch_up().refused("more than one row"));
}

TEST_CASE_METHOD(Polled, "a URL in place of a file is not printed", "[postgresql]") {
  // run() fails if the password shows.
  configure();
  for (const std::string& url : {source_url(), fmt::format("app:{}@tcp(127.0.0.1)/shop", kPassword)}) {
    CHECK(run({"check", "-c", url}).refused("takes a file"));
    CHECK(run({"backfill", "--dump", url}).refused("takes a file"));
    CHECK(run({"init", "--from-river=" + url}).refused("takes a file"));
  }
  CHECK(run({"reindex", source_url()}).refused("no URL"));
  CHECK(run({"sync", "--from", source_url()}).refused("no URL"));
  configure({.source = "ca_file = '" + source_url() + "'"});
  CHECK(run({"check"}).refused("is a URL"));
}

}  // namespace tailrace::test
