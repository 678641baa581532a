// mode = "poll", on every kind of source.
#include <fmt/core.h>

#include <atomic>
#include <random>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

const std::string kByTime = "exclude = ['changed']\n[rule.poll]\ntracking_column = 'changed'\nevery = '100ms'\n";

Settings polling(std::string rules) { return {.rules = std::move(rules), .source = "mode = 'poll'"}; }

// The usual items, with the time of their last change.
std::string stamped_items(const Sandbox& box) {
  return fmt::format(
      "CREATE TABLE t (id INT PRIMARY KEY, qty INT, note VARCHAR(200), changed {} NULL DEFAULT CURRENT_TIMESTAMP);"
      "CREATE INDEX by_time ON t (changed);",
      box.source->scheme() == "mysql" ? "TIMESTAMP" : "timestamptz");
}

Documents items(const Sandbox& box, const std::string& where = "TRUE") {
  return without(box.expected("t", where), {"changed"});
}

std::string query_rule(const Sandbox& box, const std::string& query, const std::string& lines) {
  return fmt::format("[[rule]]\nindex = '{}'\nid = ['id']\nquery = '''{}'''\n{}\n", box.index(), query, lines);
}

}  // namespace

TEST_CASE("polling finds ties and late rows and NULLs but sends nothing twice", "[mysql][mariadb][postgresql]") {
  Sandbox box;
  std::atomic<size_t> sent = 0;
  HttpProxy sink{box.search.url()};
  sink.on_bulk([&](const HttpRequest& request) {
    sent += parse_bulk(request.body).size();
    return sink.forward(request);
  });
  auto settings = polling(box.rule("t", "where = 'qty < 100'\n" + kByTime + "lookback = '1h'"));
  settings.sink_url = sink.url();
  box.sql(stamped_items(box) + add_items(10) + "INSERT INTO t VALUES (-1, 0, 'future', '2037-01-01 00:00:00')");
  box.configure(settings);
  auto service = box.start();
  REQUIRE(box.comes_to_hold(service, items(box)));

  box.sql(add_items(3000, 10) + R"(
      INSERT INTO t VALUES (-2, 0, 'late', CURRENT_TIMESTAMP - INTERVAL '30' MINUTE), (-3, 0, 'no time', NULL);
      UPDATE t SET qty = 100 WHERE id = 1)");
  REQUIRE(box.comes_to_hold(service, items(box, "qty < 100")));
  REQUIRE(box.run({"verify"}).ok());
  const auto saved = fs::last_write_time(box.folder / "state/checkpoint.json");
  REQUIRE(box.run({"verify"}).ok());
  CHECK(sent == 11 + 3000 + 3);
  CHECK(fs::last_write_time(box.folder / "state/checkpoint.json") == saved);

  box.sql("ALTER TABLE t ADD extra INT DEFAULT 7");
  CHECK(box.comes_to_hold(service, items(box, "qty < 100")));
  CHECK(service.stop().ok());
  CHECK(conforms(box.checkpoint(), "checkpoint"));
}

TEST_CASE("a polled query resumes and starts over and is reindexed", "[mysql][mariadb][postgresql]") {
  Sandbox box;
  const auto rule = [&](const std::string& columns) {
    return query_rule(box, "SELECT " + columns + " FROM t WHERE id > :sql_last_value -- not :sql_last_value",
                      "[rule.poll]\ntracking_column = 'id'\nschedule = '@yearly'");
  };
  box.begin(kItems + add_items(200), polling(rule("*")));
  const Documents before = box.expected();
  box.sql("UPDATE t SET qty = -1 WHERE id = 200;" + add_items(300, 200));
  CHECK(box.holds(before));
  const auto dry = box.catch_up({"--dry-run"});
  CHECK(same_documents(box.expected("t", "id > 200"), apply_bulk(dry.out)));
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(before + box.expected("t", "id > 200")));
  CHECK(box.run({"verify"}).exited(3));
  REQUIRE(box.catch_up({"--clean-run"}).ok());
  CHECK(box.in_sync());

  auto service = box.start();
  REQUIRE(service.logs("polling"));
  box.sql(add_items(1, 500));
  CHECK(box.run({"verify"}).ok());
  box.configure(polling(rule("id, note")));
  REQUIRE(box.run({"reindex", box.index()}).ok());
  // The new generation's first poll queues a backfill, which may outlast the swap. This waits for it.
  CHECK(box.run({"verify"}).ok());
  CHECK(service.stop().ok());
  box.sql(add_items(1, 501));
  CHECK(parse_bulk(box.catch_up({"--dry-run"}).out).size() == 1);
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(without(box.expected(), {"qty"})));
}

TEST_CASE("views and queries are polled with their embeds", "[mysql][mariadb][postgresql]") {
  Sandbox box;
  const std::string bin = "embed = [{ field = 'bin', table = 'bin', on = { qty = 'qty' } }]\n";
  box.sql(stamped_items(box) + add_items(100) + R"(
      CREATE TABLE bin (qty INT PRIMARY KEY, label VARCHAR(20));
      INSERT INTO bin VALUES (1, 'one'), (2, 'two');
      CREATE VIEW v AS SELECT id, qty, note FROM t)");
  box.configure(polling(query_rule(box, "SELECT * FROM t WHERE changed > :sql_last_value", bin + kByTime) +
                        box.rule("v", "id = ['id']\n" + bin + "poll = { every = '100ms' }")));
  auto service = box.start();
  for (const auto* change : {"", "UPDATE t SET qty = 2, changed = CURRENT_TIMESTAMP WHERE id < 5"}) {
    box.sql(change);
    const auto want = embed(items(box), box.expected("bin"), {"bin", "qty", "qty"});
    CHECK(box.comes_to_hold(service, want));
    CHECK(box.comes_to_hold(service, want, "v"));
  }
  CHECK(service.stop().ok());
}

TEST_CASE("a query's columns are written as its table's are", "[mysql][mariadb]") {
  Sandbox box;
  box.begin(R"(
      CREATE TABLE t (id VARCHAR(9) CHARACTER SET latin1 PRIMARY KEY, big BIGINT UNSIGNED, price DECIMAL(8, 2), f FLOAT,
                      d DATE, dt DATETIME(3), ts TIMESTAMP(2) NULL, span TIME(1), y YEAR, bits BIT(9), e ENUM('a', 'b'),
                      s SET('a', 'b'), bytes BLOB, body TEXT, j JSON);
      INSERT INTO t VALUES ('é', 18446744073709551615, 1.5, 1.2345678, '2024-02-29', '2024-02-29 10:00:00.5',
                            '2024-02-29 10:00:00.5', '-1:02:03.4', 2024, 257, 'b', 'a,b', X'00FF', 'é', '{"k": [1]}'))",
            polling(query_rule(box, "SELECT * FROM t", "")));
  CHECK(box.in_sync());
}

TEST_CASE("a mistake in a polling rule is refused with its line", "[mysql][mariadb][postgresql]") {
  Sandbox box;
  box.sql(kItems + "CREATE VIEW v AS SELECT * FROM t");
  const std::string by_id = "poll = { tracking_column = 'id' }";
  for (const auto& [rule, culprit] : std::vector<std::pair<std::string, std::string>>{
           {query_rule(box, "SELECT id, nope FROM t", by_id), "nope"},
           {query_rule(box, "SELECT id FROM absent", by_id), "absent"},
           {query_rule(box, "SELECT qty FROM t", ""), "id"},
           {query_rule(box, "SELECT id FROM t WHERE id > :sql_last_value LIMIT 5", by_id), "limit"},
           {box.rule("t", "poll = { tracking_column = 'note' }"), "note"},
           {box.rule("t", "poll = { tracking_column = 'gty' }"), "gty"},
           {box.rule("v"), "is a view"}}) {
    box.configure(polling(rule));
    const auto outcome = box.run({"sync"});
    CHECK(outcome.refused(culprit));
    CHECK(outcome.mentions("tailrace.toml:"));
  }
  box.configure(polling(box.rule()));
  CHECK(box.run({"sync", "--from", "now"}).refused("--from"));
}

TEST_CASE("polling notices new columns and fallen ids between two runs", "[mysql-8.4][postgresql]") {
  const Sandbox box;
  box.begin(kItems + add_items(10), polling(box.rule("t", "poll = { tracking_column = 'id', lookback = '0s' }")));
  const auto status = box.run({"status", "--json"}).out;
  CHECK(conforms(status, "status"));
  CHECK(box.run({"status"}).mentions("reads the rows above 10"));

  box.sql("ALTER TABLE t ADD extra INT DEFAULT 7");
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());

  box.sql("TRUNCATE t; INSERT INTO t VALUES (1, 0, 'again', 0)");
  REQUIRE(box.run({"verify", "--repair"}).ok());
  for (const int id : {2, 3}) {
    box.sql(fmt::format("INSERT INTO t VALUES ({}, 0, 'again', 0)", id));
    REQUIRE(box.catch_up().ok());
    CHECK(box.in_sync());
  }
}

TEST_CASE("a change of mode loses nothing", "[mysql][mariadb]") {
  Sandbox box;
  const auto polled = polling(box.rule("t", "poll = { tracking_column = 'id' }"));
  box.begin(kItems + add_items(10), polled);
  int id = 0;
  for (const Settings& settings : {Settings{}, polled, Settings{}}) {
    box.sql(fmt::format("DELETE FROM t WHERE id = {}; UPDATE t SET qty = qty + 1", ++id));
    box.configure(settings);
    REQUIRE(box.catch_up().ok());
    CHECK(box.in_sync());
  }
  CHECK(box.catch_up({"--clean-run"}).refused("--clean-run"));
}

// No reconcile runs until the end, so none can hide a lost row.
TEST_CASE("polling soak", "[mysql][mariadb][postgresql]") {
  const auto seed = static_cast<unsigned>(std::stoul(environment("TAILRACE_SOAK_SEED", "1")));
  CAPTURE(seed);
  std::mt19937 random(seed);
  Sandbox box;
  TcpProxy link{box.source->port()};
  HttpProxy sink{box.search.url()};
  const auto configure = [&](const std::string& more) {
    auto settings = polling(box.rule("t", kByTime + "lookback = '2s'\n" + more));
    settings.source_url = box.source_url(link.port());
    settings.sink_url = sink.url();
    box.configure(settings);
  };
  box.sql(stamped_items(box) + add_items(2000));
  configure("");
  std::unique_ptr<Process> service{new Process(box.start())};
  const auto end = std::chrono::steady_clock::now() + 1s * std::stoi(environment("TAILRACE_SOAK_SECONDS", "8"));
  for (int step = 1; std::chrono::steady_clock::now() < end; ++step) {
    box.sql(add_items(40, 2000 + 40 * step) +
            fmt::format("UPDATE t SET qty = qty + 1, changed = CURRENT_TIMESTAMP WHERE id % 50 = {}", random() % 50));
    std::this_thread::sleep_for(1ms * (random() % 400));
    switch (random() % 5) {
      case 0:
        REQUIRE(service->kill());
        service.reset(new Process(box.start()));
        break;
      case 1: link.cut(); break;
      case 2: sink.on_bulk([](const HttpRequest&) { return refusal(503, "unavailable_shards_exception"); }); break;
      default: sink.heal();
    }
  }
  sink.heal();
  REQUIRE(box.comes_to_hold(*service, items(box)));
  REQUIRE(service->kill());

  configure("reconcile_every = '1s'");
  service.reset(new Process(box.start()));
  box.sql("DELETE FROM t WHERE id % 7 = 0; UPDATE t SET note = 'unstamped' WHERE id = 1");
  CHECK(box.comes_to_hold(*service, items(box)));
  CHECK(service->stop().ok());
}

}  // namespace tailrace::test
