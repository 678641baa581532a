// Set-ups of PostgreSQL in which a change could go unseen, and what release 1 left behind.
#include <fmt/core.h>

#include <set>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

struct Triggered : Sandbox {
  using Sandbox::Sandbox;

  void install(const std::string& statements, const Settings& settings = {}) const {
    sql(statements);
    configure(settings);
    REQUIRE(run({"triggers", "install"}).ok());
    REQUIRE(catch_up().ok());
  }
  // Follows the queue, and fails if that takes a backfill or a reconcile.
  void follow() const {
    const auto outcome = catch_up();
    REQUIRE(outcome.ok());
    CAPTURE(outcome.err);
    CHECK_FALSE(outcome.mentions("reconcile"));
    CHECK_FALSE(outcome.mentions("backfill"));
  }
  std::string of_release_1(const std::string& name) const {
    return replace_all(read_file(fs::path{TAILRACE_SOURCE_DIR} / "test/data/postgres-release-1" / name), "@DATABASE@",
                       database);
  }
  // Everything as it is after release 1's first sync.
  void restore_release_1() const {
    sql(of_release_1("tables.sql") + of_release_1("install.sql"));
    configure({.rules = rule("t", "embed = [{ field = 'bin', table = 'bin', on = { qty = 'id' } }]")});
    const std::string concrete = index() + "-000001";
    search.call("PUT", "/" + concrete, of_release_1("index.json"));
    const auto uuid = search.call("GET", "/" + concrete)[concrete]["settings"]["index"]["uuid"].text;
    auto state = replace_all(of_release_1("checkpoint.json"), "@UUID@", uuid);
    state = replace_all(state, "@SIGNATURES@", sql(of_release_1("signatures.sql")).at(0).at(0));
    state = replace_all(state, "@FINGERPRINT@", sql(of_release_1("fingerprint.sql")).at(0).at(0));
    fs::create_directory(folder / "state");
    write_file(folder / "state/checkpoint.json", state);
  }
  Verdict holds_items_with_bins() const { return holds(embed(expected(), expected("bin"), {"bin", "qty", "id"})); }
};

}  // namespace

TEST_CASE_METHOD(Triggered, "the queue and triggers and checkpoint of release 1 carry on", "[postgresql]") {
  restore_release_1();
  sql("INSERT INTO t VALUES (1, 1, 'sad'), (2, 2, 'glad'), (3, 2, 'sad')");
  CHECK(run({"check"}).ok());
  follow();
  CHECK(holds_items_with_bins());
  sql("DELETE FROM t WHERE id = 1; UPDATE bin SET label = 'new'");
  follow();
  CHECK(holds_items_with_bins());
  CHECK_FALSE(run({"triggers", "install"}).mentions("installed"));
  follow();
}

TEST_CASE_METHOD(Triggered, "triggers that skip replicated writes are refused and mended", "[postgresql]") {
  install(kItems + add_items(3));
  sql("ALTER TABLE t DISABLE TRIGGER ALL; ALTER TABLE t ENABLE TRIGGER ALL;"
      "SET session_replication_role = replica; DELETE FROM t WHERE id = 1");
  CHECK(run({"check"}).refused("replicated writes"));
  CHECK(catch_up().refused("replicated writes"));
  REQUIRE(run({"triggers", "install"}).ok());
  REQUIRE(catch_up().ok());
  sql("SET session_replication_role = replica; DELETE FROM t WHERE id = 2");
  follow();
  CHECK(in_sync());
}

TEST_CASE("a crash that empties an UNLOGGED table reaches the index", "[postgresql][slow]") {
  const Triggered box{std::make_shared<Postgres>("postgresql", Arguments{})};
  box.install(R"(CREATE TABLE t (id int PRIMARY KEY, qty int, note text) PARTITION BY RANGE (id);
                 CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (3);
                 CREATE UNLOGGED TABLE high PARTITION OF t FOR VALUES FROM (3) TO (10);)" +
              add_items(5));
  box.follow();
  box.source->crash();
  box.source->start();
  REQUIRE(box.expected().size() == 2);
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());

  // When one session crashes, the server recovers but keeps its start time.
  box.sql(add_items(3, 5));
  box.follow();
  CHECK_THROWS(box.sql("COPY (SELECT) TO PROGRAM 'kill -KILL $PPID'"));
  REQUIRE(eventually([&] { return run(box.source->client(box.database), {.input = "SELECT"}).status == 0; }));
  REQUIRE(box.expected().size() == 2);
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE_METHOD(Triggered, "a publication that takes in the queue is named", "[postgresql]") {
  restore_release_1();
  sql(std::string{"CREATE PUBLICATION wide FOR "} + GENERATE("ALL TABLES", "TABLES IN SCHEMA tailrace"));
  CHECK(run({"check"}).refused("publication wide"));
  CHECK(run({"triggers", "install"}).refused("publication wide"));
  CHECK(run({"triggers", "print"}).mentions("publication wide"));
  REQUIRE(run({"triggers", "install", "--force"}).ok());
  const auto checked = run({"check"});
  CHECK(checked.ok());
  CHECK(checked.mentions("publication wide"));
  sql("INSERT INTO t VALUES (1, 1, 'sad')");
  follow();
  CHECK(holds_items_with_bins());
}

TEST_CASE_METHOD(Triggered, "virtual generated columns serve as id and routing and join and filter", "[postgresql]") {
  install(R"(
    CREATE TABLE t (id int PRIMARY KEY, qty int, tens numeric(4, 1) GENERATED ALWAYS AS (qty / 30.0) VIRTUAL,
      "it's %s" text GENERATED ALWAYS AS ('r%' || qty) VIRTUAL) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (100);
    CREATE TABLE part (id int PRIMARY KEY, n int, owner int GENERATED ALWAYS AS (nullif(n, 0) / 10) VIRTUAL);
    INSERT INTO t VALUES (1, 10), (2, 20), (3, 30); INSERT INTO part VALUES (1, 10), (2, 20), (3, 0))",
          {.rules = rule("t", R"(id = ['id', 'tens']
                                 routing = "it's %s"
                                 where = 'tens < 2'
                                 embed = [{ field = 'parts', table = 'part', on = { id = 'owner' }, many = true }])")});
  const auto ids = [&] {
    std::set<std::string> found;
    for (const Document& document : search.documents(index()))
      found.insert(fmt::format("{} {} {}", document.id, document.routing, document.source["parts"].items.size()));
    return found;
  };
  sql("UPDATE t SET qty = 40 WHERE id = 1; UPDATE t SET qty = 90 WHERE id = 3; INSERT INTO t VALUES (4, 50)");
  follow();
  sql("UPDATE part SET n = 40 WHERE id > 1");
  follow();
  CHECK(ids() == std::set<std::string>{"1:1.3 r%40 1", "2:0.7 r%20 0", "4:1.7 r%50 2"});

  sql("ALTER TABLE part ALTER owner SET EXPRESSION AS (n / 20)");
  REQUIRE(catch_up().ok());
  sql("DELETE FROM part WHERE id = 2; DELETE FROM t WHERE id = 4");
  follow();
  CHECK(ids() == std::set<std::string>{"1:1.3 r%40 0", "2:0.7 r%20 1"});

  // The triggers of a column that was stored go on reading it as such.
  sql("ALTER TABLE part DROP owner, ADD owner int");
  REQUIRE(run({"triggers", "install"}).ok());
  sql("ALTER TABLE part DROP owner, ADD owner int GENERATED ALWAYS AS (n / 10) VIRTUAL");
  CHECK(catch_up().refused("virtual generated column"));

  REQUIRE(run({"triggers", "remove"}).ok());
  CHECK(sql("SELECT 1 FROM pg_namespace WHERE nspname = 'tailrace'").empty());
}

TEST_CASE_METHOD(Triggered, "a pooler is used in session mode and refused in the others", "[postgresql]") {
  sql(kItems + add_items(3));
  const auto pooler = [&](const Arguments& lines) {
    return Server{"pgbouncer", Arguments{std::to_string(source->port()), database} + lines};
  };
  for (const Arguments& lines : {Arguments{"pool_mode = transaction"},
                                 {"pool_mode = transaction", "server_round_robin = 1", "min_pool_size = 2"},
                                 {"pool_mode = statement"}}) {
    CAPTURE(lines);
    const Server shared = pooler(lines);
    for (const auto* mode : {"mode = 'notify'", "mode = 'poll'"}) {
      configure({.source_url = source_url(shared.port()), .source = mode});
      CHECK(catch_up().refused("pool_mode = session"));
    }
    // The pool's other clients can still write.
    CHECK(test::run({source->program("psql"), "-Xc", "UPDATE t SET qty = 7", source_url(shared.port())}).ok());
  }
  const Server own = pooler({"pool_mode = session"});
  install("", {.source_url = source_url(own.port())});
  sql("DELETE FROM t WHERE id = 1");
  follow();
  CHECK(in_sync());
}

TEST_CASE_METHOD(Triggered, "a byte that is not UTF-8 makes one dead letter in SQL_ASCII", "[postgresql]") {
  source->sql(
      fmt::format("DROP DATABASE {0}; CREATE DATABASE {0} OWNER {0} ENCODING SQL_ASCII TEMPLATE template0", database));
  // Each page of the backfill ends with a key that is not UTF-8.
  sql(R"(CREATE TABLE t (id text PRIMARY KEY, note text, tags text[], j jsonb);
         INSERT INTO t SELECT E'k\351' || n FROM generate_series(1, 70) n; INSERT INTO t VALUES ('é', 'thé'))");
  configure();
  REQUIRE(run({"triggers", "install"}).ok());
  const auto dead_letters = [&] { return Json::parse(checkpoint())["dead_letters"].items.size(); };
  CHECK(catch_up().exited(3));
  CHECK(dead_letters() == 70);
  sql(R"(DELETE FROM t WHERE id LIKE 'k%'; INSERT INTO t VALUES (E'new\351', 'a', NULL, NULL),
         ('note', E'caf\351', NULL, NULL), ('tags', 'a', ARRAY[E'\351'], NULL), ('j', 'a', NULL, E'"\351"'),
         ('fine', 'tea', NULL, NULL))");
  CHECK(catch_up().exited(3));
  CHECK(dead_letters() == 4);
  CHECK(holds(
      {{"é", Json::parse(R"({"id":"é","note":"thé"})")}, {"fine", Json::parse(R"({"id":"fine","note":"tea"})")}}));
  sql("UPDATE t SET id = 'new' WHERE id LIKE 'new%'; UPDATE t SET note = 'mended', tags = NULL, j = NULL");
  follow();
  CHECK(search.count(index()) == 6);
}

}  // namespace tailrace::test
