// Beyond one machine: the state in an index, a standby, and several sources that feed one index.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

// A leader and a standby on one state index. Each reaches the sink through a proxy that counts its bulk requests.
struct Pair {
  struct Member {
    Member(const Sandbox& box, const std::string& config) : sink{box.search.url()} {
      sink.on_bulk([this](const HttpRequest& request) { return sink.forward(request); });
      box.configure({.sink_url = sink.url(),
                     .sink = "concurrency = 1",
                     .state = fmt::format("index = '{}'", box.index("state")),
                     .rest = fmt::format("[http]\nlisten = '127.0.0.1:{}'", port)},
                    config);
    }

    bool comes_to_be(const std::string& phase) const {
      return eventually([&] {
        const auto reply = send_http(fmt::format("http://127.0.0.1:{}", port), {.target = "/status"});
        return reply.status == 200 && reply.json()["phase"].text == phase;
      });
    }

    HttpProxy sink;
    const uint16_t port = free_port();
  };

  Pair() { box.sql(kItems + add_items(10)); }

  Sandbox box;
  Member first{box, "tailrace.toml"};
  Member second{box, "second.toml"};
};

}  // namespace

TEST_CASE_METHOD(Pair, "commands reach the leader, which hands over on SIGTERM", "[mysql-8.4]") {
  auto leader = box.start();
  REQUIRE(box.converges(leader));
  auto standby = box.start({"sync", "-c", "second.toml"});
  REQUIRE(second.comes_to_be("standby"));
  CHECK(send_http(fmt::format("http://127.0.0.1:{}", second.port), {.target = "/readyz"}).status == 503);

  box.sql("SET sql_log_bin = 0; DELETE FROM t WHERE id = 1");
  CHECK(box.run({"verify", "--repair", "-c", "second.toml"}).ok());
  CHECK(box.in_sync());
  CHECK(Json::parse(box.run({"status", "--json", "-c", "second.toml"}).out)["phase"].text == "running");
  CHECK(box.catch_up().refused("owns the state index"));
  CHECK(second.sink.handled() == 0);

  CHECK(leader.stop().ok());
  box.sql(shuffle_items(1, 50));
  REQUIRE(box.converges(standby));
  CHECK_FALSE(contains(standby.log(), "backfill"));
  CHECK(standby.stop().ok());

  // The lease was given up, so nobody has to wait for it to lapse.
  const auto record = box.search.call("GET", '/' + box.index("state") + "/_source/checkpoint");
  CHECK(record["lease"]["owner"].text.empty());
  CHECK(conforms(record["checkpoint"].dump(), "checkpoint"));
  CHECK(box.run({"status"}).mentions("not running"));
  CHECK_FALSE(fs::exists(box.folder / "tailrace-state"));
}

TEST_CASE_METHOD(Pair, "a frozen leader is replaced, and does no harm when it wakes", "[mysql-8.4][slow]") {
  auto leader = box.start();
  REQUIRE(box.converges(leader));
  auto standby = box.start({"sync", "-c", "second.toml"});
  REQUIRE(second.comes_to_be("standby"));

  // The leader freezes with a request under way, which it would send again. A copy of that reaches the sink only
  // after the standby has written newer states.
  const auto late = std::make_shared<std::optional<HttpRequest>>();
  first.sink.on_bulk([late, &leader](const HttpRequest& request) {
    *late = request;
    leader.signal(SIGSTOP);
    return refusal(503, "unavailable");
  });
  const int sent_before = first.sink.handled();
  box.sql("UPDATE t SET note = 'stale'");
  REQUIRE(eventually([&] { return first.sink.handled() > sent_before; }));
  box.sql("UPDATE t SET note = 'fresh'; DELETE FROM t WHERE id > 5");
  CHECK(box.run({"status"}).mentions("does not answer"));
  REQUIRE(box.converges(standby));

  first.sink.on_bulk([this](const HttpRequest& request) { return first.sink.forward(request); });
  CHECK(first.sink.forward(late->value()).status == 200);
  leader.signal(SIGCONT);
  REQUIRE(first.comes_to_be("standby"));
  CHECK(first.sink.handled() == sent_before + 1);
  CHECK(box.in_sync());

  CHECK(standby.stop().ok());
  box.sql(shuffle_items(2, 50));
  CHECK(box.converges(leader));
  CHECK(leader.stop().ok());
}

TEST_CASE("a state index that is another source's is pointed out", "[mysql-8.4]") {
  const Sandbox east;
  const Sandbox west;
  const Settings shared{.state = fmt::format("index = '{}'", east.index("state"))};
  east.begin(kItems, shared);
  CHECK_FALSE(east.catch_up().mentions("its own state.index"));
  west.sql(kItems);
  west.configure(shared);
  CHECK(west.catch_up().mentions("its own state.index"));
}

TEST_CASE("two sources feed one index, and neither deletes the other's documents", "[mysql-8.4]") {
  const Sandbox east;
  const Sandbox west;
  // One prefix starts with the other, as those of shards 1 and 10 may.
  const auto rule = [&](const std::string& prefix) { return east.rule("t", fmt::format("id_prefix = '{}'", prefix)); };
  const auto both = [&] { return with_id_prefix(east.expected(), "s-") + with_id_prefix(west.expected(), "s-1-"); };
  east.sql(kItems + add_items(20));
  west.sql(kItems + add_items(30));
  east.configure({.rules = rule("s-")});
  west.configure({.rules = rule("s-1-"), .state = fmt::format("index = '{}'", west.index("state"))});
  // Both find the index missing.
  auto rival = west.start({"sync", "--until", "end"});
  CHECK(east.catch_up().ok());
  CHECK(rival.wait().ok());
  REQUIRE(east.holds(both()));

  for (const Sandbox* box : {&east, &west}) {
    CHECK(box->run({"verify"}).ok());
    box->sql("TRUNCATE t;" + add_items(5, 100));
    CHECK(box->catch_up().ok());
    CHECK(east.holds(both()));
    box->sql("SET sql_log_bin = 0; DELETE FROM t WHERE id = 101");
    CHECK(box->run({"verify", "--repair"}).ok());
    CHECK(east.holds(both()));
  }
  CHECK(east.run({"explain", east.index(), "s-1-102"}).mentions("another tailrace"));
  CHECK(east.run({"reindex", east.index()}).exited(2));
  CHECK(east.holds(both()));
}

}  // namespace tailrace::test
