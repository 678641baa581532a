// Several sinks, and changing the config of a service that runs.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/proxies.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

// The sink `next` is the shared cluster behind a proxy. It gets the table `t` as index("copy").
struct TwoSinks : Sandbox {
  using Sandbox::Sandbox;

  Settings one_sink() const { return {.rest = fmt::format("[http]\nlisten = '127.0.0.1:{}'\n", http_port)}; }
  Settings two_sinks() const {
    Settings settings = one_sink();
    settings.rest += fmt::format("[sinks.next]\nurl = '{}'\n", next.url());
    settings.rules = rule("t", "sinks = ['default']") +
                     fmt::format("[[rule]]\ntable = 't'\nindex = '{}'\nsinks = ['Next']\n", index("copy"));
    return settings;
  }
  void take_next_down() {
    next.on_any([](const HttpRequest&) { return HttpReply{503, "{}"}; });
  }
  HttpReply get(const std::string& target) const {
    return send_http(fmt::format("http://127.0.0.1:{}", http_port), {.target = target});
  }
  Json plan_for(const std::string& name = "t") const {
    return Json::parse(run({"plan", "--json"}).out)["indices"][index(name)];
  }

  HttpProxy next{search.url()};
  const uint16_t http_port = free_port();
};

}  // namespace

TEST_CASE_METHOD(TwoSinks, "a sink that is down holds up no other, and commands act on each", "[mysql-8.4]") {
  begin(kItems + add_items(10));
  Settings settings = two_sinks();
  settings.top = "give_up_after = '2s'";
  settings.source = "server_id = 4711";
  configure(settings);
  take_next_down();
  sql(add_items(5, 10));
  const auto outcome = catch_up();
  CHECK(outcome.exited(1));
  CHECK(outcome.mentions("error: [next] "));
  CHECK_FALSE(outcome.mentions("backfill"));
  CHECK(in_sync());

  auto service = start();
  sql(add_items(5, 15));
  REQUIRE(converges(service));
  CHECK(get("/readyz").status == 503);
  CHECK(contains(get("/metrics").body, R"(tailrace_ready{sink="default"} 1)"));
  CHECK(contains(get("/metrics").body, R"(tailrace_ready{sink="next"} 0)"));
  CHECK(conforms(get("/status?history").body, "status"));
  CHECK(run({"reload"}).ok());
  next.heal();
  REQUIRE(comes_to_hold(service, expected(), "copy"));
  CHECK(eventually([&] { return get("/readyz").status == 200; }));
  CHECK(conforms(run({"status", "--json"}).out, "status"));

  sql("SET sql_log_bin = 0; DELETE FROM t WHERE id = 1");
  CHECK(run({"resync", index("copy"), "1"}).ok());
  const auto report = run({"verify", "--json"});
  CHECK(report.exited(3));
  CHECK(Json::parse(report.out)["sinks"]["default"]["indices"][index()]["extra"].text == "1");
  CHECK(run({"verify", "--only-sink", "next"}).ok());
  CHECK(run({"verify", "--only-sink", "nxet"}).refused("nxet"));
  CHECK(service.stop().ok());
  CHECK_FALSE(contains(service.log(), "server id"));
}

TEST_CASE_METHOD(TwoSinks, "a dump from standard input fills a cluster and a file", "[mysql-8.4]") {
  sql(kItems + add_items(10));
  configure({.rest = "[sinks.copy]\nurl = 'file:copy.ndjson'"});
  const auto dry = run({"backfill", "--dry-run"});
  CHECK(std::ranges::count(dry.out, '\n') == 40);
  CHECK(run({"backfill", "--dump", "-"}, {.input = read_file(dump()), .prefix = {"sh", "-c", "cat | \"$@\"", "sh"}})
            .ok());
  CHECK(in_sync());
  CHECK(std::ranges::count(read_file(folder / "copy.ndjson"), '\n') == 20);
  CHECK(run({"verify"}).ok());
  CHECK(run({"check"}).ok());
  CHECK(run({"verify", "--only-sink", "copy"}).refused("is a file"));

  configure({.rules = rule("t", "sinks = ['nowhere']")});
  CHECK(run({"check"}).refused("nowhere"));
  configure({.rest = "[sinks.'../up']\nurl = 'file:copy.ndjson'"});
  CHECK(run({"check"}).refused("cannot name a sink"));
  configure({.rest = fmt::format("[sinks.twin]\nurl = '{}'", search.url())});
  CHECK(run({"check"}).refused("the same URL"));
}

TEST_CASE_METHOD(TwoSinks, "the queue keeps a change for each sink, and none for one that was removed",
                 "[postgresql]") {
  const auto rows_in = [&](const std::string& table) {
    return sql("SELECT count(*) FROM tailrace." + table).at(0).at(0);
  };
  sql(kItems + add_items(10));
  configure(one_sink());
  REQUIRE(run({"triggers", "install"}).ok());
  auto service = start();
  REQUIRE(converges(service));

  Settings settings = two_sinks();
  settings.rules += "routing = 'qty'\n";
  configure(settings);
  CHECK(run({"reload"}).refused("triggers install"));
  REQUIRE(run({"triggers", "install"}).ok());
  REQUIRE(run({"reload"}).ok());
  CHECK(run({"check"}).ok());
  REQUIRE(eventually([&] { return search.count(index("copy")) == 10; }));

  take_next_down();
  sql("DELETE FROM t WHERE id <= 3");
  REQUIRE(converges(service));
  CHECK(eventually([&] { return rows_in("queue") == "0"; }));
  CHECK(rows_in("owed") == "3");
  CHECK(service.kill());
  next.heal();
  CHECK_FALSE(catch_up().mentions("reconcile"));
  CHECK(search.count(index("copy")) == 7);
  CHECK(rows_in("owed") == "0");

  sql("DELETE FROM t WHERE id = 4");
  CHECK(catch_up({"--only-sink", "default"}).ok());
  CHECK(rows_in("owed") == "1");
  configure(one_sink());
  sql("DELETE FROM t WHERE id = 5");
  CHECK_FALSE(catch_up().mentions("reconcile"));
  CHECK(rows_in("owed") == "0");
  CHECK(rows_in("queue") == "0");

  configure(settings);
  CHECK(catch_up().mentions("[next] " + index("copy")));
  CHECK(search.count(index("copy")) == 5);
}

TEST_CASE_METHOD(TwoSinks, "a reload keeps the leases, and a standby reloads too", "[mysql-8.4]") {
  sql(kItems + add_items(10));
  Settings settings = two_sinks();
  settings.state = fmt::format("index = '{}'", index("state"));
  configure(settings);
  auto leader = start();
  REQUIRE(converges(leader));
  REQUIRE(comes_to_hold(leader, expected(), "copy"));
  const auto owner = [&] {
    return search.call("GET", '/' + index("state") + "/_source/checkpoint-next")["lease"]["owner"].text;
  };
  const auto first_owner = owner();

  Settings other = settings;
  other.rest.erase(0, other.rest.find("[sinks"));
  configure(other, "second.toml");
  auto standby = start({"sync", "-c", "second.toml"});
  REQUIRE(standby.logs("[next] " + first_owner));
  CHECK(run({"reload"}).ok());
  CHECK(owner() == first_owner);
  other.rules += "where = 'id > 2'\n";
  configure(other, "second.toml");
  standby.signal(SIGHUP);
  REQUIRE(standby.logs("reloaded the config"));

  take_next_down();
  sql(add_items(5, 10));
  REQUIRE(converges(leader));
  CHECK(Json::parse(run({"status", "--json"}).out)["sinks"]["next"]["phase"].text == "running");
  next.heal();
  CHECK(leader.stop().ok());
  CHECK(comes_to_hold(standby, expected("t", "id > 2"), "copy"));
  CHECK(standby.stop().ok());
}

TEST_CASE_METHOD(TwoSinks, "a mistake leaves the service as it was, and shows in its status", "[mysql-8.4]") {
  sql(kItems + add_items(10));
  configure(one_sink());
  CHECK(run({"reload"}).refused("no service"));
  auto service = start({"sync", "--from", "now"});
  REQUIRE(eventually([&] { return get("/readyz").status == 200; }));
  CHECK_FALSE(get("/status").json()["reload"].present());

  const auto refusal_of = [&](const std::string& rules, const std::string& rest = {}) {
    configure({.rules = rules, .rest = one_sink().rest + rest});
    return run({"reload"});
  };
  CHECK(refusal_of(rule("t", "where = ")).refused("tailrace.toml:"));
  CHECK(run({"status"}).mentions("failed: tailrace.toml:"));
  CHECK(refusal_of(rule("missing")).refused("missing"));
  CHECK(refusal_of(rule("t", "where_sql = 'nope > 1'")).refused("nope"));
  write_file(folder / "mapping.json", R"({"mappings": {"properties": {"qty": {"type": "no_type"}}}})");
  CHECK(refusal_of(rule("t", "mapping = 'mapping.json'")).refused("no_type"));
  // Only the engine's start finds this one, so the service has to go back.
  write_file(folder / "state/sinks", "");
  CHECK(refusal_of(rule(), "[sinks.copy]\nurl = 'file:copy.ndjson'").refused("sink copy: cannot use the state folder"));
  configure();
  CHECK(run({"reload"}).refused("http.listen"));
  CHECK(contains(get("/status").json()["reload"]["error"].text, "http.listen"));

  sql(add_items(1, 10));
  REQUIRE(comes_to_hold(service, expected("t", "id > 10")));
  // If --from now applied again, the changes that are made during a reload would be skipped.
  configure(one_sink());
  std::string inserts;
  for (int id = 11; id < 200; ++id) inserts += add_items(1, id) + "; DO SLEEP(0.01);";
  auto writer = sql_in_background(inserts);
  CHECK(run({"reload"}).ok());
  CHECK(writer.wait().ok());
  CHECK(comes_to_hold(service, expected("t", "id > 10")));
  CHECK(conforms(get("/status").body, "status"));
  CHECK(get("/status").json()["reload"]["error"].text.empty());
  CHECK(service.stop().ok());
}

TEST_CASE_METHOD(TwoSinks, "a reindex outlasts a reload, and a crash around one loses nothing", "[mysql-8.4]") {
  begin(kItems + add_items(300), one_sink());
  {
    Settings slow = one_sink();
    slow.source = "max_rows_per_second = 20";
    configure(slow);
    auto service = start();
    REQUIRE(eventually([&] { return get("/readyz").status == 200; }));
    auto reindex = start({"reindex", index()});
    REQUIRE(eventually([&] { return !get("/status").json()["jobs"].items.empty(); }));
    configure(one_sink());
    CHECK(run({"reload"}).ok());
    CHECK(reindex.wait().ok());
    CHECK(search.indices(index()) == std::vector{index() + "-000002"});
    CHECK(service.stop().ok());
  }
  unsigned round = 0;
  for (const char* moment : {"reloading the config", "stopping", "reloaded the config"}) {
    configure(one_sink());
    auto service = start();
    REQUIRE(eventually([&] { return get("/readyz").status == 200; }));
    auto writer = sql_in_background(shuffle_items(++round, 60));
    Settings settings = two_sinks();
    settings.rules.insert(settings.rules.find("sinks"), "exclude = ['note']\n");
    configure(settings);
    service.signal(SIGHUP);
    REQUIRE(service.logs(moment));
    CHECK(service.kill());
    CHECK(writer.wait().ok());
  }
  configure(two_sinks());
  CHECK(catch_up().ok());
  CHECK(in_sync());
  CHECK(holds(expected(), "copy"));
}

TEST_CASE_METHOD(TwoSinks, "a plan tells what a sync then does, and writes nothing", "[mysql-8.4]") {
  sql(kItems + "INSERT INTO t VALUES (1, 1, 'secret'), (2, 1, 'secret'), (3, 2, 'secret'); CREATE TABLE u LIKE t");
  configure({.rules = rule() + rule("u")});
  CHECK(plan_for()["action"].text == "backfill");
  CHECK(search.indices(database + '*').empty());
  CHECK_FALSE(fs::exists(folder / "state"));
  REQUIRE(catch_up().ok());
  const auto stored = checkpoint();
  const auto mapping = search.call("GET", '/' + index() + "/_mapping").dump();

  configure({.rules = rule("t", "exclude = ['note']\nwhere = 'id = 1'\nmax_delete_percent = 50")});
  const Json plan = plan_for();
  CHECK(plan["action"].text == "reconcile");
  CHECK(contains(plan["held"].text, "2 of its 3"));
  REQUIRE(plan["samples"].items.size() == 3);
  CHECK(plan["samples"].items.front()["after"].dump() == R"({"id":1,"qty":1})");
  const auto text = run({"plan"});
  CHECK(text.mentions(index("u") + ": none\n  it has no rule any more"));
  CHECK_FALSE(text.mentions("secret"));
  CHECK(checkpoint() == stored);
  CHECK(search.call("GET", '/' + index() + "/_mapping").dump() == mapping);
  CHECK(catch_up().mentions("a pass is held"));

  const auto family = fmt::format("[[rule]]\ntable = 't'\nindex = '{0}-{{qty}}'\nalias = '{0}'\n", index("family"));
  configure({.rules = family});
  CHECK(plan_for("family")["action"].text == "backfill");
  REQUIRE(catch_up().ok());
  CHECK(plan_for("family")["action"].text == "none");
  configure({.rules = family + "fields.id.type = 'boolean'"});
  CHECK(plan_for("family")["action"].text == "reindex");
  configure(two_sinks());
  CHECK(Json::parse(run({"plan", "--json"}).out)["sinks"]["next"]["indices"][index("copy")]["action"].text ==
        "backfill");
}

// It follows the recipe in docs/sinks.md.
TEST_CASE_METHOD(TwoSinks, "an index catches up after its sink was a file or its rule was gone", "[mysql-8.4]") {
  begin(kItems + add_items(3) + "CREATE TABLE u LIKE t", {.sink_url = "file:out.ndjson"});
  configure({.rest = "[sinks.full]\nurl = 'file:/dev/full'"});
  auto service = start();
  CHECK(converges(service));
  CHECK(service.logs("see that the disk has room"));
  configure();
  REQUIRE(run({"reload"}).ok());

  REQUIRE(run({"reindex", index(), "--no-swap"}).ok());
  configure({.rules = rule("u")});
  REQUIRE(run({"reload"}).ok());
  sql("DELETE FROM t WHERE id = 1; INSERT INTO u (id) VALUES (1)");
  REQUIRE(converges(service, "u"));
  configure();
  REQUIRE(run({"reload"}).ok());
  CHECK(converges(service));
}

TEST_CASE_METHOD(TwoSinks, "a move from OpenSearch 2 to the shared cluster has no gap", "[mysql-8.4][slow]") {
  const Server old_cluster{"opensearch-2", {}};
  const auto old_url = fmt::format("http://127.0.0.1:{}", old_cluster.port());
  const auto named_sink = fmt::format("[sinks.next]\nurl = '{}'\n", search.url());
  sql(kItems + add_items(200));
  configure({.sink_url = old_url});
  auto service = start();
  REQUIRE(service.logs("documents written"));

  auto writer = sql_in_background(shuffle_items(1, 300));
  configure({.sink_url = old_url, .rest = named_sink});
  CHECK(run({"plan"}).mentions("[next]\n" + index() + ": backfill"));
  REQUIRE(run({"reload"}).ok());
  CHECK(run({"verify"}).ok());
  CHECK(writer.wait().ok());
  REQUIRE(converges(service));
  CHECK(run({"verify"}).ok());

  const size_t logged = service.log().size();
  auto later_writer = sql_in_background(shuffle_items(2, 100));
  write_file(folder / "tailrace.toml",
             fmt::format("[source]\nurl = '{}'\n[state]\npath = 'state'\n{}{}", source_url(), named_sink, rule()));
  REQUIRE(run({"reload"}).ok());
  CHECK(later_writer.wait().ok());
  sql(add_items(1, 900'000));
  CHECK(converges(service));
  CHECK(send_http(old_url, {.target = '/' + index() + "/_doc/900001"}).status == 404);
  CHECK_FALSE(contains(service.log().substr(logged), "queued a"));
  CHECK(service.stop().ok());
}

}  // namespace tailrace::test
