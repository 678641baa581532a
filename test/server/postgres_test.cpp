// PostgreSQL as a source: its types, its triggers and their queue.
#include <fmt/core.h>

#include <array>
#include <random>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

struct Watched : Sandbox {
  using Sandbox::Sandbox;

  void install(const std::string& statements, const Settings& settings = {}) const {
    sql(statements);
    configure(settings);
    REQUIRE(run({"triggers", "install"}).ok());
  }
  std::string value(const std::string& query) const { return sql(query).at(0).at(0); }
  int queued() const { return std::stoi(value("SELECT count(*) FROM tailrace.queue")); }
  bool queue_empties() const {
    return eventually([&] { return queued() == 0; });
  }
};

}  // namespace

TEST_CASE_METHOD(Watched, "PostgreSQL's types make the promised documents", "[postgresql]") {
  install(R"(
    CREATE TYPE mood AS ENUM ('sad', 'it''s ok');
    CREATE DOMAIN price AS numeric(6, 2);
    CREATE DOMAIN blob AS bytea;
    CREATE TABLE t (id bigint PRIMARY KEY, ok bool, cost price, any_size numeric, nan numeric, single real, wide float8,
      endless float8, day date, never date, local timestamp(2), zoned timestamptz, clock time(0), span interval,
      padded char(5), bytes blob, bits bit(10), u uuid, j json, jb jsonb, m mood, net inet, grid int[], tags text[],
      moods mood[], costs price[], blobs bytea[], times timestamptz(0)[]);
    SELECT format('ALTER DATABASE %I SET %s', current_database(), setting) FROM unnest(ARRAY['DateStyle = German',
      'TimeZone = ''Asia/Tokyo''', 'extra_float_digits = -3', 'bytea_output = escape', 'IntervalStyle = iso_8601']) setting
    \gexec
    INSERT INTO t VALUES (1, true, 1.5, 12345678901234567890.123, 'NaN', 0.1, 0.30000000000000004, 'Infinity',
      '2024-02-29', 'infinity', '2024-02-29 10:00:00.5', '2024-03-01 08:00:00+08', '24:00', '1 day 2 hours', 'é',
      '\x00ff', B'1000000001', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', '{"a": [1, 2]}', '"text"', 'it''s ok',
      '10.0.0.0/8', '{{1,2},{3,NULL}}', '{"a,b","NULL",""}', '{sad}', '{2}', '{"\\x01"}', '{2024-01-01 00:00Z}');)");
  const auto want = Json::parse(R"({"id":1,"ok":true,"cost":1.50,"any_size":12345678901234567890.123,"single":0.1,
    "wide":0.30000000000000004,"day":"2024-02-29","local":"2024-02-29T10:00:00.50Z",
    "zoned":"2024-03-01T00:00:00.000000Z","clock":"24:00:00","span":"1 day 02:00:00","padded":"é","bytes":"AP8=",
    "bits":513,"u":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11","j":{"a":[1,2]},"jb":"text","m":"it's ok",
    "net":"10.0.0.0/8","grid":[[1,2],[3,null]],"tags":["a,b","NULL",""],"moods":["sad"],"costs":[2.00],
    "blobs":["AQ=="],"times":["2024-01-01T00:00:00Z"]})");
  REQUIRE(catch_up().ok());
  CHECK(holds({{"1", want}}));
  CHECK(run({"verify"}).ok());
}

TEST_CASE_METHOD(Watched, "keys of any type and names of any shape are followed", "[postgresql]") {
  const std::string table = R"("My Schema"."it's ""odd"" $body$")";
  install(R"(CREATE SCHEMA "My Schema"; CREATE TYPE "My Schema".mood AS ENUM ('z', 'a'); CREATE TABLE )" + table + R"( (
      "Key\" text, b bytea, at timestamptz, day date, m "My Schema".mood, net inet, f float8, ok bool, bits bit(3),
      c char(4), u uuid, n numeric, v int, PRIMARY KEY ("Key\", b, at, day, m, net, f, ok, bits, c, u, n)))",
          {.rules = fmt::format("[[rule]]\ndatabase = 'My Schema'\ntable = '''it's \"odd\" $body$'''\nindex = '{}'\n",
                                index())});
  const auto add = [&](int from) {
    sql(fmt::format(R"(SET TimeZone = 'Asia/Tokyo'; SET DateStyle = German; SET bytea_output = escape;
        INSERT INTO {} SELECT '\'' OR ''é:%', '\x005c27', '2024-01-01 10:00:00.25', '2024-02-03', 'z', '::1', 0.1, true,
          B'101', 'ab', md5((n % 3)::text)::uuid, n / 8.0, 0 FROM generate_series({}, {} + 99) n)",
                    table, from, from));
  };
  add(0);
  REQUIRE(catch_up().ok());
  add(100);
  sql(fmt::format("DELETE FROM {0} WHERE n < 5; UPDATE {0} SET m = 'a', v = 1 WHERE n >= 20", table));
  REQUIRE(catch_up().ok());
  CHECK(search.count(index()) == 160);
  CHECK(search.count(index(), R"({"term":{"v":1}})") == 40);
  CHECK(run({"verify"}).ok());

  // A stray id whose parts the types refuse is no reason for a query to fail.
  search.call("PUT", "/" + index() + "/_doc/k:00:2024-01-01T00:00:00.000000Z:2024-01-01:no:no:1:true:1:c:no:1?refresh",
              "{}");
  CHECK(run({"verify"}).exited(3));
  CHECK(run({"verify", "--repair"}).ok());
  CHECK(search.count(index()) == 160);
}

TEST_CASE_METHOD(Watched, "triggers are installed only on request, and never fail a write", "[postgresql]") {
  sql(kItems + add_items(3) + "ALTER TABLE t ALTER note TYPE text");
  configure();
  CHECK(catch_up().refused("tailrace triggers install"));
  CHECK(run({"check"}).mentions("missing or disabled on public.t"));
  const auto printed = run({"triggers", "print"});
  CHECK(value("SELECT count(*) FROM pg_namespace WHERE nspname = 'tailrace'") == "0");
  sql(printed.out);
  REQUIRE(catch_up().ok());
  CHECK(catch_up({"--from", "now"}).refused("--from"));

  // Installing again changes nothing, and a writer needs no rights on the queue.
  REQUIRE(run({"triggers", "install"}).ok());
  sql("GRANT ALL ON t TO PUBLIC; SET ROLE pg_monitor; INSERT INTO t VALUES (4, 0, repeat('wide ', 100000))");
  CHECK(value("SELECT new_keys FROM tailrace.queue") == R"({"id": "4"})");
  CHECK(catch_up({"--dry-run"}).mentions(R"("_id":"4")"));
  CHECK(queued() == 1);
  CHECK(run({"check"}).ok());
  sql("UPDATE tailrace.queue SET changed_at = now() - interval '1 hour'");
  CHECK(run({"check"}).mentions("is growing"));
  CHECK_FALSE(catch_up().mentions("reconcile"));
  CHECK(queued() == 0);
  CHECK(in_sync());

  sql("DELETE FROM t WHERE id = 1; ALTER TABLE t ALTER id TYPE bigint; DELETE FROM t WHERE id = 2");
  CHECK(value("SELECT count(old_keys) FROM tailrace.queue") == "2");
  sql("ALTER TABLE t RENAME id TO number; UPDATE t SET number = 9 WHERE number = 3");
  CHECK(catch_up().mentions("record other columns"));
  CHECK(in_sync());

  sql("ALTER TABLE t DISABLE TRIGGER tailrace_rows; DELETE FROM t WHERE number = 4");
  CHECK(catch_up().refused("disabled on public.t"));
  REQUIRE(run({"triggers", "install"}).ok());
  REQUIRE(catch_up().ok());
  CHECK(in_sync());

  REQUIRE(run({"triggers", "remove"}).ok());
  CHECK(value("SELECT count(*) FROM pg_trigger") == "0");
  CHECK(value("SELECT count(*) FROM pg_namespace WHERE nspname = 'tailrace'") == "0");
  sql("CREATE TABLE heir () INHERITS (t)");
  CHECK(run({"triggers", "install"}).refused("inherit"));
}

TEST_CASE_METHOD(Watched, "an entry stays in the queue until the sink has its change", "[postgresql]") {
  TcpProxy link{source->port()};
  HttpProxy sink{search.url()};
  install(kItems + add_items(3) + "CREATE TABLE gate (open bool)",
          {.source_url = source_url(link.port()), .sink_url = sink.url()});
  auto service = start();
  REQUIRE(converges(service));

  // The first entry commits last.
  auto late = sql_in_background(R"(BEGIN; INSERT INTO t VALUES (10, 0, 'late');
      DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.02); END LOOP; END $$; COMMIT)");
  REQUIRE(eventually([&] { return value("SELECT is_called FROM tailrace.queue_id_seq") == "t"; }));
  sql(add_items(5000, 100));
  REQUIRE(converges(service));
  REQUIRE(queue_empties());
  sql("INSERT INTO gate VALUES (true)");
  REQUIRE(late.wait().ok());
  REQUIRE(converges(service));
  REQUIRE(queue_empties());

  link.silence();
  sql("DELETE FROM t WHERE id > 10");
  REQUIRE(converges(service));
  REQUIRE(queue_empties());

  sink.on_bulk([](const HttpRequest&) { return refusal(503, "unavailable_shards_exception"); });
  sql("UPDATE t SET qty = 77 WHERE id = 1");
  REQUIRE(eventually([&] { return sink.handled() >= 6; }));
  REQUIRE(service.kill());
  CHECK(queued() == 1);
  sink.heal();
  REQUIRE(catch_up().ok());
  CHECK(in_sync());
}

TEST_CASE_METHOD(Watched, "a queue has one reader at a time, and the next one reconciles", "[postgresql]") {
  install(kItems + add_items(3));
  configure({.rules = "[[rule]]\ntable = 't'\nindex = '" + index("other") + "'", .state = "path = 'other'"},
            "other.toml");
  auto service = start();
  REQUIRE(converges(service));
  CHECK(catch_up({"-c", "other.toml"}).refused("another state"));
  REQUIRE(service.stop().ok());

  sql("DELETE FROM t WHERE id = 1");
  REQUIRE(catch_up({"-c", "other.toml"}).ok());
  REQUIRE(queued() == 0);
  REQUIRE(catch_up().ok());
  CHECK(in_sync());
}

TEST_CASE_METHOD(Watched, "PostgreSQL's DDL and partitions reach the index", "[postgresql]") {
  install(R"(CREATE TYPE mood AS ENUM ('sad');
             CREATE TABLE t (id int PRIMARY KEY, qty int, note text, m mood DEFAULT 'sad') PARTITION BY RANGE (id);
             CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
             CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20);)" +
          add_items(15));
  auto service = start();
  REQUIRE(converges(service));
  for (const auto* statement :
       {"UPDATE t SET id = 19 WHERE id = 1", "ALTER TABLE t ADD extra int DEFAULT 7",
        "ALTER TABLE t ALTER qty TYPE int USING qty * 2", "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'",
        "ALTER TABLE t DROP note", "TRUNCATE low", "ALTER TABLE t DETACH PARTITION high; INSERT INTO low VALUES (2)"}) {
    CAPTURE(statement);
    sql(statement);
    REQUIRE(converges(service));
  }
  sql("DROP TABLE t;" + kItems + add_items(2, 50));
  REQUIRE(service.logs("missing or disabled on public.t"));
  sql(add_items(1, 60));
  REQUIRE(run({"triggers", "install"}).ok());
  CHECK(converges(service));
}

TEST_CASE("PostgreSQL's refusals name their remedy", "[postgresql]") {
  const Watched box;
  box.install(kItems);
  box.configure({.source_url = box.source_url() + "_not"});
  CHECK(box.catch_up().refused("correct the database"));
  box.configure({.source_url = replace_all(box.source_url(), "//test", "//nobody")});
  CHECK(box.catch_up().refused("correct the user"));
  box.configure({.source = "tls = 'required'"});
  CHECK(box.catch_up().refused("turn on ssl"));
}

TEST_CASE_METHOD(Watched, "PostgreSQL soak", "[postgresql][slow]") {
  // {0} and {1} are below 60.
  constexpr std::array kWrites{
      "INSERT INTO bin VALUES ({0} % 12, 'new') ON CONFLICT (id) DO UPDATE SET label = 'label {1}';",
      "INSERT INTO t SELECT {0}, id, 'item {1}' FROM bin WHERE id = {1} % 12 ON CONFLICT (id) DO UPDATE SET qty = "
      "excluded.qty;",
      "INSERT INTO t VALUES (-nextval('once'), NULL, 'only once');",
      "UPDATE t SET id = {1} WHERE id = {0} AND NOT EXISTS (SELECT FROM t WHERE id = {1});",
      "UPDATE t SET note = nullif('note {1}', 'note 7') WHERE id BETWEEN {0} AND {0} + 8;",
      "DELETE FROM t WHERE id = {0}; DELETE FROM bin WHERE id = {1};",
      "BEGIN; DELETE FROM t WHERE id > {0}; ROLLBACK;"};
  const auto seed = static_cast<unsigned>(std::stoul(environment("TAILRACE_SOAK_SEED", "1")));
  CAPTURE(seed);
  std::mt19937 random{seed};
  const auto writes = [&] {
    std::string script = random() % 12 == 0 ? "TRUNCATE t;" : "";
    for (int count = 0; count < 40; ++count) {
      const auto first = random() % 60;
      const auto second = random() % 60;
      script += fmt::format(fmt::runtime(kWrites.at(random() % kWrites.size())), first, second);
      script += "SELECT pg_sleep(0.005);";
    }
    return script;
  };

  TcpProxy link{source->port()};
  HttpProxy sink{search.url()};
  install(kItems + R"(CREATE SEQUENCE once; CREATE TABLE bin (id int PRIMARY KEY, label text); CREATE INDEX ON t (qty);
                      ALTER TABLE t ADD FOREIGN KEY (qty) REFERENCES bin ON DELETE CASCADE)",
          {.rules = rule("t", "embed = [{ field = 'bin', table = 'bin', on = { qty = 'id' } }]") +
                    rule("bin", "embed = [{ field = 'items', table = 't', on = { id = 'qty' }, many = true }]"),
           .source_url = source_url(link.port()),
           .sink_url = sink.url()});
  REQUIRE(catch_up().ok());
  std::unique_ptr<Process> service{new Process(start())};
  const auto end = std::chrono::steady_clock::now() + 1s * std::stoi(environment("TAILRACE_SOAK_SECONDS", "8"));
  while (std::chrono::steady_clock::now() < end) {
    auto writer = sql_in_background(writes());
    std::this_thread::sleep_for(1ms * (random() % 300));
    switch (random() % 5) {
      case 0:
        REQUIRE(service->kill());
        service.reset(new Process(start()));
        break;
      case 1: link.cut(); break;
      case 2: sink.on_bulk([](const HttpRequest&) { return refusal(429, "es_rejected_execution_exception"); }); break;
      default: sink.heal();
    }
    REQUIRE(writer.wait().ok());
  }
  sink.heal();
  const auto settle = [&] {
    sql("INSERT INTO t VALUES (-nextval('once'))");
    REQUIRE(comes_to_hold(*service, embed(expected(), expected("bin"), {"bin", "qty", "id"})));
    REQUIRE(comes_to_hold(*service, embed(expected("bin"), expected(), {"items", "id", "qty", true}), "bin"));
  };
  settle();
  auto writer = sql_in_background(writes());
  CHECK(run({"reindex", index("bin")}).ok());
  CHECK(run({"verify"}).ok());
  REQUIRE(writer.wait().ok());
  settle();
  CHECK(queue_empties());
  CHECK(service->stop().ok());
  CHECK(conforms(checkpoint(), "checkpoint"));
}

}  // namespace tailrace::test
