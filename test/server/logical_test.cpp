// PostgreSQL by logical replication: its rows, its slot and its failures.
#include <fmt/core.h>

#include <atomic>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/proxies.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

struct Logged : Sandbox {
  using Sandbox::Sandbox;

  void configure_log(Settings settings = {}) const {
    settings.source = "mode = 'logical'";
    configure(settings);
  }
  void install(const std::string& statements, const Settings& settings = {}) const {
    sql(statements);
    configure_log(settings);
    REQUIRE(run({"slot", "install"}).ok());
    REQUIRE(catch_up().ok());
  }
  std::string value(const std::string& query) const { return sql(query).at(0).at(0); }
  std::string of_slot(const std::string& expression) const {
    return value(fmt::format("SELECT {} FROM pg_replication_slots WHERE slot_name = '{}'", expression, slot));
  }
  // Catches up, and returns how many reconciles that took.
  size_t reconciles() const {
    const auto outcome = catch_up();
    REQUIRE(outcome.ok());
    UNSCOPED_INFO(outcome.err);
    return std::ranges::count_if(split(outcome.err, '\n'), [](const std::string& line) {
      return contains(line, "reconcile of") && contains(line, "done in");
    });
  }

  const std::string slot = "tailrace_" + database + "_default";
};

}  // namespace

TEST_CASE_METHOD(Logged, "a row from the log gives the bytes that a SELECT gives", "[postgresql]") {
  install(R"(
    CREATE TYPE mood AS ENUM ('sad', 'it''s ok'); CREATE DOMAIN blob AS bytea;
    CREATE TABLE t (id bigint PRIMARY KEY, gone int, ok bool, cost numeric(6, 2), nan numeric, single real, wide float8,
      day date, local timestamp(2), zoned timestamptz, span interval, padded char(5), bytes blob, bits bit(10), u uuid,
      j json, m mood, grid int[], times timestamptz(0)[], twice bigint GENERATED ALWAYS AS (2 * id) STORED);
    ALTER TABLE t DROP gone;
    SELECT format('ALTER DATABASE %I SET %s', current_database(), setting) FROM unnest(ARRAY['DateStyle = German',
      'TimeZone = ''Asia/Tokyo''', 'extra_float_digits = -3', 'bytea_output = escape', 'IntervalStyle = iso_8601']) setting
    \gexec)");
  sql(R"(INSERT INTO t VALUES (1, true, 1.5, 'NaN', 0.1, 0.30000000000000004, '2024-02-29', '2024-02-29 10:00:00.5',
    '2024-03-01 08:00:00+08', '1 day 2 hours', 'é', '\x00ff', B'1000000001', gen_random_uuid(), '{"a": [1, 2]}',
    'it''s ok', '{{1,2},{3,NULL}}', '{2024-01-01 00:00Z}'))");
  const auto selected = split(run({"backfill", "--dry-run"}).out, '\n').at(1);
  CHECK(contains(selected, R"("twice":2)"));
  // With the row gone, only the log can give its document.
  sql("DELETE FROM t");
  const auto confirmed = of_slot("confirmed_flush_lsn");
  CHECK(catch_up({"--dry-run"}).mentions(selected));
  CHECK(of_slot("confirmed_flush_lsn") == confirmed);
}

TEST_CASE_METHOD(Logged, "every replica identity is followed, and no write fails", "[postgresql]") {
  const std::vector<std::string> tables{"plain", "whole", "indexed", "nothing", "deferred", "parted", "computed"};
  std::string rules;
  for (const auto& table : tables) rules += rule(table);
  const auto on_all = [&](const std::string& statements) {
    std::string script;
    for (const auto& table : tables) script += replace_all(statements, "$t", table);
    return script;
  };
  install(R"(
    CREATE TABLE plain (id int PRIMARY KEY, n int, body text STORAGE EXTERNAL);
    CREATE TABLE whole (LIKE plain INCLUDING ALL); ALTER TABLE whole REPLICA IDENTITY FULL;
    CREATE TABLE nothing (LIKE plain INCLUDING ALL); ALTER TABLE nothing REPLICA IDENTITY NOTHING;
    CREATE TABLE indexed (LIKE plain INCLUDING ALL, other serial UNIQUE);
    ALTER TABLE indexed REPLICA IDENTITY USING INDEX indexed_other_key;
    CREATE TABLE deferred (LIKE plain, PRIMARY KEY (id) DEFERRABLE);
    CREATE TABLE computed (LIKE plain INCLUDING ALL, more int GENERATED ALWAYS AS (n + 1) VIRTUAL);
    CREATE TABLE parted (LIKE plain INCLUDING ALL) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10);
    CREATE TABLE high (body text, n int, id int NOT NULL); ALTER TABLE parted ATTACH PARTITION high DEFAULT;)",
          {.rules = rules});
  CHECK(run({"check"}).mentions("lacks the old id of public.indexed"));
  sql(on_all("INSERT INTO $t (id, n, body) SELECT i, 0, repeat('x', 9000) FROM generate_series(1, 4) i;"));
  CHECK(reconciles() == 0);
  sql(on_all("UPDATE $t SET n = 1 WHERE id = 1; UPDATE $t SET id = 20 WHERE id = 2; DELETE FROM $t WHERE id = 3;") +
      "DELETE FROM deferred; INSERT INTO deferred VALUES (1), (2), (3); UPDATE deferred SET id = id + 1");
  REQUIRE(catch_up().ok());
  for (const auto& table : tables) CHECK(in_sync(table));

  sql("TRUNCATE low, plain; ALTER TABLE whole RENAME TO away; DELETE FROM away WHERE id = 1;"
      "ALTER TABLE away RENAME TO whole; ALTER TABLE nothing REPLICA IDENTITY NOTHING");
  CHECK(run({"check"}).mentions("UPDATE and DELETE fail on public.nothing"));
  REQUIRE(run({"slot", "install"}).ok());
  REQUIRE(catch_up().ok());
  for (const auto& table : tables) CHECK(in_sync(table));

  REQUIRE(run({"slot", "remove"}).ok());
  sql("ALTER TABLE computed REPLICA IDENTITY FULL");
  CHECK(run({"slot", "install"}).refused("public.computed"));
  sql("UPDATE computed SET n = 5");
}

TEST_CASE_METHOD(Logged, "updates of an excluded column are dropped, though the log has no old values",
                 "[postgresql]") {
  HttpProxy sink{search.url()};
  install("CREATE TABLE t (id int PRIMARY KEY, n int, seen int)",
          {.rules = rule("t", "exclude = ['seen']"), .sink_url = sink.url()});
  auto service = start();
  sql("INSERT INTO t VALUES (1, 0, 0)");
  sql("UPDATE t SET n = 1");
  REQUIRE(eventually([&] { return search.count(index(), R"({"term":{"n":1}})") == 1; }));
  std::atomic<size_t> sent = 0;
  sink.on_bulk([&](const HttpRequest& request) {
    sent += parse_bulk(request.body).size();
    return sink.forward(request);
  });
  sql("UPDATE t SET seen = 1");
  sql("INSERT INTO t VALUES (2, 0, 0)");
  REQUIRE(eventually([&] { return search.count(index()) == 2; }));
  CHECK(sent == 1);
}

TEST_CASE_METHOD(Logged, "rows that were logged before DDL do not outlive it", "[postgresql]") {
  install(kItems + "CREATE TABLE part (id int PRIMARY KEY, t_id int); CREATE INDEX ON part (t_id);" + add_items(5));
  sql(add_items(30, 5) + "ALTER TABLE t ALTER qty TYPE int USING qty + 100; UPDATE t SET note = 'new' WHERE id = 1");
  const auto dry_run = catch_up({"--dry-run"});
  CHECK(dry_run.mentions(R"("qty":101,)"));
  CHECK_FALSE(dry_run.mentions(R"("qty":1,)"));
  CHECK(reconciles() == 1);
  CHECK(in_sync());

  sql("DELETE FROM t WHERE id > 5; INSERT INTO part VALUES (1, 1), (2, 2)");
  configure_log(
      {.rules = rule("t", "embed = [{ field = 'parts', table = 'part', on = { id = 't_id' }, many = true }]") +
                fmt::format("[[rule]]\nindex = '{}'\nid = 't_id'\n"
                            "query = 'SELECT t_id, count(*) AS n FROM part GROUP BY t_id'\n",
                            index("sums"))});
  CHECK(catch_up().refused("lacks public.part"));
  sql(run({"slot", "print"}).out);
  REQUIRE(catch_up().ok());
  sql("UPDATE part SET t_id = 3 WHERE id = 1");
  REQUIRE(catch_up().ok());
  CHECK(contains(search.documents(index(), R"({"term":{"id":3}})").at(0).source.dump(), R"("t_id":3)"));
  CHECK(run({"verify"}).ok());
  CHECK(run({"reindex", index("sums")}).ok());
  CHECK(search.count(index("sums")) == 2);
}

TEST_CASE_METHOD(Logged, "a slot that missed changes, or a new mode, costs one reconcile", "[postgresql]") {
  sql(kItems + add_items(20));
  configure();
  REQUIRE(run({"triggers", "install"}).ok());
  REQUIRE(catch_up().ok());
  configure_log();
  CHECK(catch_up().refused("tailrace slot install"));
  const auto heals = [&](const std::string& mishap) {
    sql("DELETE FROM t WHERE id = (SELECT min(id) FROM t); UPDATE t SET qty = qty + 1;\n" + mishap);
    CHECK(reconciles() == 1);
    CHECK(in_sync());
  };
  heals(run({"slot", "print"}).out);
  CHECK(run({"check"}).mentions("triggers still fill"));
  REQUIRE(run({"triggers", "remove"}).ok());
  REQUIRE(run({"slot", "install"}).ok());
  CHECK(reconciles() == 0);
  CHECK(conforms(checkpoint(), "checkpoint"));
  heals(fmt::format("SELECT pg_replication_slot_advance('{}', pg_current_wal_lsn())", slot));
  heals(fmt::format("SELECT pg_drop_replication_slot('{}')", slot));
  configure();
  heals(run({"triggers", "print"}).out);

  configure_log();
  sql(fmt::format("ALTER ROLE {} NOREPLICATION", database));
  CHECK(run({"check"}).mentions("ALTER ROLE"));
}

TEST_CASE_METHOD(Logged, "a change that the server cannot send does not block the slot", "[postgresql]") {
  source->sql(fmt::format("DROP DATABASE {0}; CREATE DATABASE {0} ENCODING WIN1252 TEMPLATE template0", database));
  install(kItems);
  sql(R"(INSERT INTO t VALUES (1, 0, E'\x81'); UPDATE t SET note = 'mended')");
  CHECK(catch_up().mentions("cannot be decoded"));
  CHECK(in_sync());
}

TEST_CASE_METHOD(Logged, "the slot follows the checkpoint through cuts, kills and a sink that is down",
                 "[postgresql]") {
  TcpProxy link(source->port());
  HttpProxy sink(search.url());
  const auto port = free_port();
  install(kItems + "CREATE TABLE other (n int)", {.source_url = source_url(link.port()),
                                                  .sink_url = sink.url(),
                                                  .rest = fmt::format("[http]\nlisten = '127.0.0.1:{}'", port)});
  const auto end_after = [&](const std::string& statements) {
    sql(statements);
    return fmt::format("confirmed_flush_lsn >= '{}'", value("SELECT pg_current_wal_flush_lsn()"));
  };
  {
    auto service = start();
    const auto has_passed_others = end_after("INSERT INTO other VALUES (1)");
    CHECK(eventually([&] { return of_slot(has_passed_others) == "t"; }));
    const auto metrics = send_http(fmt::format("http://127.0.0.1:{}", port), {"GET", "/metrics"}).body;
    CHECK(contains(metrics, "\ntailrace_slot_retained_bytes "));
    CHECK(conforms(run({"status", "--json"}).out, "status"));
    CHECK(run({"check"}).mentions("MiB of WAL"));
    for (int round = 0; round < 3; ++round) {
      sql(add_items(500, 500 * round));
      link.cut();
    }
    CHECK(converges(service));

    sink.on_bulk([](const HttpRequest&) { return HttpReply{503, "{}"}; });
    const auto has_passed_ours = end_after("DELETE FROM t WHERE id > 100");
    REQUIRE(eventually([&] { return sink.handled() > 0; }));
    CHECK_FALSE(eventually([&] { return of_slot(has_passed_ours) == "t"; }, 2s));
    // The server does not learn that its reader is gone.
    link.silence();
    CHECK(service.kill());
  }
  sink.heal();
  CHECK(reconciles() == 0);
  CHECK(in_sync());
}

TEST_CASE("the log is followed through a late commit, a crash and a failover", "[postgresql][slow]") {
  const auto server = std::make_shared<Postgres>("postgresql", Arguments{"-c", "fsync=off"});
  const Logged box(server);
  box.install(kItems + add_items(10), {.rules = box.rule("t", "where_sql = 'id > 0'")});
  const auto set_standbys = [&](const std::string& names) {
    box.sql(fmt::format("ALTER SYSTEM SET synchronous_standby_names = '{}'; SELECT pg_reload_conf()", names));
  };
  auto service = box.start();
  REQUIRE(service.logs("following"));

  set_standbys("absent");
  REQUIRE(eventually([&] { return box.value("SHOW synchronous_standby_names") == "absent"; }));
  auto writer = box.sql_in_background("UPDATE t SET qty = 77 WHERE id = 1");
  REQUIRE(eventually(
      [&] { return box.value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'") == "1"; }));
  std::this_thread::sleep_for(500ms);
  set_standbys("");
  CHECK(writer.wait().ok());
  CHECK(box.converges(service));

  box.sql(add_items(10, 10));
  server->crash();
  server->start();
  box.sql(add_items(10, 20));
  CHECK(box.converges(service));
  CHECK_FALSE(contains(service.log(), "reconcile"));

  // The standby has no slot, and lacks the last commit.
  const fs::path data = box.value("SHOW data_directory");
  const auto standby = data.parent_path() / "standby";
  output_of({server->program("pg_basebackup"), "--no-sync", "--checkpoint=fast", "--pgdata", standby, "--dbname",
             server->client("postgres").back()});
  box.sql("DELETE FROM t WHERE id < 5;" + add_items(10, 30));
  CHECK(box.converges(service));
  server->crash();
  fs::remove_all(data);
  fs::rename(standby, data);
  write_file(data / "standby.signal", "");
  server->start();
  box.sql("SELECT pg_promote(); UPDATE t SET qty = 1");
  CHECK(box.converges(service));
  CHECK(service.logs("failed over"));
}

}  // namespace tailrace::test
