// Large tables on several connections, changes beside jobs, and writes that change nothing.
#include <fmt/core.h>

#include <atomic>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

// A page holds about 100 of these, so a few thousand make many ranges.
const std::string kWideNote = "REPEAT('x', 10000)";

std::string wide_rows(int count) {
  return fmt::format(
      "CREATE TABLE t (shop VARCHAR(9), id INT, qty INT, note TEXT, PRIMARY KEY (shop, id));"
      "INSERT INTO t SELECT CONCAT('s', n % 7), n, 0, {} FROM {};",
      kWideNote, sequence(count));
}

// The rule leaves the note unindexed, which spares the sink.
std::string wide_rule(const Sandbox& box) {
  write_file(box.folder / "index.json", R"({"mappings":{"properties":{"note":{"type":"object","enabled":false}}}})");
  return box.rule("t", "mapping = 'index.json'");
}

}  // namespace

TEST_CASE("ranges of a table and of a query give each row once", "[mysql][mariadb][postgresql]") {
  const Sandbox box;
  box.sql(wide_rows(4000));
  const auto query = fmt::format(
      "[[rule]]\nindex = '{}'\nid = ['shop', 'id']\nquery = 'SELECT * FROM t WHERE id % 900 > 300'\n", box.index("q"));
  for (const std::string& rules : {box.rule(), query}) {
    box.configure({.rules = rules, .source = "mode = 'poll'\nreaders = 1"});
    const auto alone = box.run({"backfill", "--dry-run"});
    box.configure({.rules = rules, .source = "mode = 'poll'"});
    const auto together = box.run({"backfill", "--dry-run"});
    REQUIRE(together.ok());
    CHECK(parse_bulk(alone.out).size() == (rules == query ? 2496 : 4000));
    CHECK(together.out.size() == alone.out.size());
    CHECK(same_documents(apply_bulk(alone.out), apply_bulk(together.out)));
  }
}

TEST_CASE("a backfill in ranges survives changes, a new key and a crash", "[mysql-8.4][slow]") {
  const Sandbox box;
  HttpProxy sink{box.search.url()};
  box.sql(wide_rows(5000) +
          "ALTER TABLE t ADD UNIQUE (id); CREATE TABLE shop (code VARCHAR(9) PRIMARY KEY, name INT);" +
          "INSERT INTO shop SELECT DISTINCT shop, 0 FROM t");
  const std::string embeds = "id = ['id']\n[[rule.embed]]\nfield = 'at'\ntable = 'shop'\non = { shop = 'code' }\n";
  box.configure({.rules = wide_rule(box) + embeds, .sink_url = sink.url()});
  std::atomic<size_t> sent = 0;
  sink.on_bulk([&](const HttpRequest& request) {
    sent += request.body.size() / 10'000;
    return sink.forward(request);
  });
  {
    auto service = box.start();
    REQUIRE(eventually([&] { return sent > 1000; }));
    box.sql("UPDATE shop SET name = 1 WHERE code = 's3'; UPDATE t SET qty = 1 WHERE id % 50 = 0");
    REQUIRE(service.kill());
  }
  auto service = box.start();
  box.sql("DELETE FROM t WHERE id % 40 = 1; ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id DESC)");
  box.sql("UPDATE shop SET name = 2 WHERE code = 's5'");
  CHECK(box.run({"verify"}).mentions("4,875 checked, all equal"));
}

TEST_CASE("a backfill ends although the server refuses its spare readers", "[mysql-8.4]") {
  const Sandbox box;
  box.sql(wide_rows(3000) + fmt::format("ALTER USER {} WITH MAX_USER_CONNECTIONS 3", box.database));
  box.configure({.source = "readers = 8"});
  const auto outcome = box.run({"backfill", "--dry-run"});
  REQUIRE(outcome.ok());
  CHECK(parse_bulk(outcome.out).size() == 3000);
}

TEST_CASE("a change is read while the query of a job hangs", "[mysql-8.4]") {
  const Sandbox box;
  box.sql(kItems + add_items(3) +
          "CREATE TABLE unit (id INT PRIMARY KEY, factor INT); INSERT INTO unit VALUES (1, 1);" +
          "CREATE TABLE u (id INT PRIMARY KEY, unit INT); INSERT INTO u SELECT n, 1 FROM " + sequence(2500));
  const auto lock = fmt::format("'{}'", box.database);
  auto holder = box.sql_in_background(fmt::format("SELECT GET_LOCK({}, 0), SLEEP(600)", lock));
  const auto lock_holder = [&] { return box.sql("SELECT IS_USED_LOCK(" + lock + ")").at(0).at(0); };
  REQUIRE(eventually([&] { return lock_holder() != "NULL"; }));
  box.sql(
      fmt::format("CREATE FUNCTION gate() RETURNS INT READS SQL DATA RETURN GET_LOCK({0}, 600) * RELEASE_LOCK({0});"
                  "GRANT EXECUTE ON FUNCTION gate TO {1}",
                  lock, box.database));
  const auto rule = box.rule("u", "[[rule.embed]]\nfield = 'in'\ntable = 'unit'\non = { unit = 'id' }");
  box.configure({.rules = rule});
  REQUIRE(box.catch_up().ok());
  box.configure({.rules = box.rule("t", "reconcile_every = '1h'\ncomputed = { open = 'gate()' }") + rule});
  auto service = box.start();
  const auto waiting_query = [&] {
    return box.sql(
        fmt::format("SELECT id FROM information_schema.processlist WHERE db = {} AND state = 'User lock'", lock));
  };
  const bool is_waiting = eventually([&] { return !waiting_query().empty(); });
  INFO(service.log());
  REQUIRE(is_waiting);
  const auto before = waiting_query();
  // It reaches so many documents that a job has to finish it.
  box.sql("UPDATE unit SET factor = 2");
  CHECK(eventually([&] { return box.search.count(box.index("u"), R"({"term":{"in.factor":2}})") == 2500; }));
  CHECK(waiting_query() == before);
  box.sql("KILL " + lock_holder());
}

TEST_CASE("a write that changes nothing is dropped, unless the index may have changed", "[mysql-8.4]") {
  const Sandbox box;
  HttpProxy sink{box.search.url()};
  box.sql(kItems + add_items(20) +
          "CREATE TABLE stock (id INT PRIMARY KEY, n INT); INSERT INTO stock SELECT id, 9 FROM t");
  box.configure({.rules = box.rule("t", "computed = { in_stock = '(SELECT n > 0 FROM stock WHERE stock.id = t.id)' }"),
                 .sink_url = sink.url()});
  auto service = box.start();
  const auto sold_out = [&](int count) {
    return eventually([&] { return box.search.count(box.index(), R"({"term":{"in_stock":0}})") == count; });
  };
  REQUIRE(service.logs("done in"));
  REQUIRE(box.run({"verify"}).ok());
  std::atomic<size_t> sent = 0;
  sink.on_bulk([&](const HttpRequest& request) {
    sent += parse_bulk(request.body).size();
    return sink.forward(request);
  });
  box.sql("UPDATE stock SET n = IF(id = 1, 0, 8)");
  REQUIRE(sold_out(1));
  REQUIRE(box.run({"verify"}).ok());
  CHECK(sent == 1);

  box.search.call("DELETE", '/' + box.index() + "/_doc/2");
  CHECK(box.run({"resync", box.index(), "2"}).ok());
  CHECK(box.search.count(box.index()) == 20);

  // A verify that finds a difference makes the service forget what it wrote.
  box.search.call("DELETE", '/' + box.index() + "/_doc/3");
  CHECK(box.run({"verify"}).exited(3));
  box.sql("UPDATE stock SET n = 7 WHERE id = 3");
  CHECK(box.run({"verify"}).ok());
}

TEST_CASE("verify fetches only the documents whose sums differ", "[mysql-8.4]") {
  const Sandbox box;
  HttpProxy sink{box.search.url()};
  box.begin(kItems + add_items(12'000), {.sink_url = sink.url()});
  std::atomic<size_t> asked_bytes = 0;
  sink.on_any([&](const HttpRequest& request) {
    if (contains(request.target, "_mget")) asked_bytes += request.body.size();
    return sink.forward(request);
  });
  CHECK(box.run({"verify"}).mentions("12,000 checked, all equal"));

  // Two documents that have swapped their contents leave the sum of all contents as it was.
  const auto path = [&](int id) { return fmt::format("/{}/_doc/{}", box.index(), id); };
  const auto source_of = [&](int id) {
    return box.search.try_call("GET", fmt::format("/{}/_source/{}", box.index(), id)).body;
  };
  const auto one = source_of(1000);
  box.search.call("PUT", path(1000), source_of(2000));
  box.search.call("PUT", path(2000), one);
  box.search.call("PUT", path(50'000), one);
  box.search.call("DELETE", path(2999));
  box.search.call("PUT", path(500), " " + source_of(500).insert(1, " "));
  CHECK(box.run({"verify"}).mentions("12,000 checked, 1 missing, 1 extra, 2 different"));
  CHECK(box.run({"verify", "--repair"}).ok());
  CHECK(box.in_sync());
  CHECK(asked_bytes < 500 * std::string_view{R"({"_id":"1000"},)"}.size());
}

TEST_CASE("a listing starts again if a page that it fetched ahead was lost", "[mysql-8.4]") {
  const bool is_told = GENERATE(true, false);
  const Sandbox box;
  HttpProxy sink{box.search.url()};
  box.begin(kItems + add_items(12'000), {.sink_url = sink.url()});
  std::atomic<int> listings = 0;
  std::atomic<int> later_pages = 0;
  sink.on_any([&](const HttpRequest& request) {
    auto reply = sink.forward(request);
    listings += contains(request.body, R"("_source":true)") ? 1 : 0;
    if (request.method != "POST" || request.target != "/_search/scroll" || later_pages++ > 0) return reply;
    return is_told ? refusal(503, "unavailable") : sink.forward(request);
  });
  CHECK(box.run({"verify"}).mentions("12,000 checked, all equal"));
  CHECK(listings == 2);
}

}  // namespace tailrace::test
