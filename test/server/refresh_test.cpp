// A one-shot run spares the sink the refreshes of a new index that nobody is searching.
#include <atomic>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

// A table of many requests, of which the sink takes three and then refuses the rest, until it is healed.
struct StalledFill {
  explicit StalledFill(const std::string& settings = "{}") {
    box.sql(kItems + add_items(5000));
    write_file(box.folder / "mapping.json", R"({"settings":)" + settings + "}");
    box.configure({.rules = box.rule("t", "mapping = 'mapping.json'"),
                   .sink_url = proxy.url(),
                   .sink = "max_batch_bytes = 65536"});
    proxy.on_bulk([&](const HttpRequest& request) {
      return ++requests <= 3 ? proxy.forward(request) : refusal(503, "unavailable_shards_exception");
    });
  }

  bool stalls() const {
    return eventually([&] { return requests > 6; });
  }
  std::string idle_after() const {
    const auto indices = box.search.call("GET", '/' + box.index() + "/_settings?flat_settings");
    return indices.items.at(0)["settings"]["index.search.idle.after"].text;
  }
  // With no refresh of its own, as a user's search has none.
  int64_t found() const { return box.search.call("GET", '/' + box.index() + "/_count")["count"].integer(); }

  Sandbox box;
  std::atomic<int> requests = 0;
  HttpProxy proxy{box.search.url()};
};

}  // namespace

TEST_CASE_METHOD(StalledFill, "a new index answers searches while it fills, and is left as usual", "[mysql-8.4]") {
  auto fill = box.start({"backfill"});
  REQUIRE(stalls());
  REQUIRE(eventually([&] { return idle_after() == "0micros"; }));
  CHECK(eventually([&] { return found() > 0; }));

  SECTION("by the run itself") {
    proxy.heal();
    REQUIRE(fill.wait().ok());
  }
  SECTION("by the next run, which it says, if the sink refuses at the end") {
    proxy.on_any([&](const HttpRequest& request) {
      return request.target.ends_with("/_settings") ? refusal(503, "exception") : proxy.forward(request);
    });
    REQUIRE(fill.wait().ok());
    CHECK(contains(fill.log(), "search.idle.after"));
    proxy.heal();
    REQUIRE(box.catch_up().ok());
  }
  SECTION("by the run after a crash") {
    REQUIRE(fill.kill());
    proxy.heal();
    REQUIRE(box.catch_up().ok());
  }
  CHECK(idle_after().empty());
  CHECK(eventually([&] { return found() == 5000; }));
}

TEST_CASE_METHOD(StalledFill, "the service does not make searches wait for a refresh", "[mysql-8.4]") {
  auto service = box.start();
  REQUIRE(stalls());
  CHECK(idle_after().empty());
}

TEST_CASE("a user's own idle time is kept", "[mysql-8.4]") {
  const std::string setting = R"({"search.idle.after":"2m"})";
  const bool from_the_start = GENERATE(true, false);
  StalledFill stalled{from_the_start ? setting : "{}"};
  auto fill = stalled.box.start({"backfill"});
  REQUIRE(stalled.stalls());
  if (!from_the_start) {
    REQUIRE(eventually([&] { return stalled.idle_after() == "0micros"; }));
    stalled.box.search.call("PUT", '/' + stalled.box.index() + "/_settings", setting);
  }
  stalled.proxy.heal();
  REQUIRE(fill.wait().ok());
  CHECK(stalled.idle_after() == "2m");
}

TEST_CASE_METHOD(StalledFill, "a sink that refuses index settings is filled all the same", "[mysql-8.4]") {
  const int status = GENERATE(400, 403);
  std::atomic<int> refused = 0;
  proxy.on_any([&](const HttpRequest& request) {
    if (!request.target.ends_with("/_settings")) return proxy.forward(request);
    ++refused;
    return refusal(status, "illegal_argument_exception");
  });
  CHECK(box.run({"backfill"}).ok());
  proxy.heal();
  CHECK(refused > 0);
  CHECK(box.in_sync());
}

}  // namespace tailrace::test
