// Whatever the sink does, nothing is lost and nothing goes back in time.
#include <fmt/core.h>

#include <atomic>
#include <future>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

// A synced table of 20 items, with a proxy in front of the sink.
struct ProxiedSink {
  explicit ProxiedSink(const std::string& sink_lines = {}) {
    box.begin(kItems + add_items(20), {.sink_url = proxy.url(), .sink = sink_lines});
  }

  bool handles(int requests) const {
    return eventually([&, goal = proxy.handled() + requests] { return proxy.handled() >= goal; });
  }

  Sandbox box;
  std::atomic<int> turn = 0;
  HttpProxy proxy{box.search.url()};
};

}  // namespace

TEST_CASE_METHOD(ProxiedSink, "items that are refused for now are sent again in order", "[mysql-8.4]") {
  proxy.on_bulk([&](const HttpRequest& request) {
    return refuse_items(proxy, request, 429, "es_rejected_execution_exception", [&](auto&) { return ++turn % 9 == 0; });
  });
  auto service = box.start();
  box.sql(shuffle_items(1, 400, 20));
  CHECK(box.converges(service));
  CHECK(service.stop().ok());
  CHECK(turn > 9);
}

TEST_CASE_METHOD(ProxiedSink, "the checkpoint waits through every kind of failed request", "[mysql-8.4][slow]") {
  const std::vector<HttpReply> faults{refusal(429, "circuit_breaking_exception"),
                                      refusal(500, "exception"),
                                      refusal(503, "unavailable_shards_exception"),
                                      refusal(401, "security_exception"),
                                      refusal(403, "security_exception"),
                                      {502, "<html>Bad Gateway</html>"},
                                      {200, "Please log in"},
                                      {200, R"({"errors":true,"items":[{"index":{"sta)"},
                                      {200, "{}"},
                                      {}};
  for (const auto& fault : faults) {
    CAPTURE(fault.status, fault.body);
    proxy.on_bulk([fault](const HttpRequest&) { return fault; });
    box.sql(add_items(1, 100 + ++turn));
    auto service = box.start();
    REQUIRE(handles(2));
    REQUIRE(service.kill());
    proxy.heal();
    REQUIRE(box.catch_up().ok());
    CHECK(box.in_sync());
  }
}

TEST_CASE_METHOD(ProxiedSink, "an outage is logged once and outlasted", "[mysql-8.4]") {
  auto service = box.start();
  proxy.on_bulk([](const HttpRequest&) { return refusal(503, "out_to_lunch_exception"); });
  box.sql("UPDATE t SET qty = 77 WHERE id = 1");
  REQUIRE(handles(4));
  const auto during = service.log();
  CHECK(contains(during, "503"));
  CHECK(during.find("out_to_lunch") == during.rfind("out_to_lunch"));
  proxy.heal();
  CHECK(box.converges(service));
  CHECK(eventually([&] { return service.log().size() > during.size(); }));
}

TEST_CASE_METHOD(ProxiedSink, "a reply that is lost after the write does no harm", "[mysql-8.4]") {
  proxy.on_bulk([&](const HttpRequest& request) {
    const auto reply = proxy.forward(request);
    return ++turn % 3 == 1 ? HttpReply{} : reply;
  });
  auto service = box.start();
  box.sql(shuffle_items(2, 300, 20));
  CHECK(box.converges(service));
}

TEST_CASE("a request that times out and lands late undoes nothing", "[mysql-8.4]") {
  const Sandbox box;
  std::promise<HttpRequest> delayed;
  std::atomic<bool> first = true;
  HttpProxy proxy(box.search.url());
  TcpProxy link(static_cast<uint16_t>(std::stoi(split(proxy.url(), ':').back())));
  box.begin(kItems,
            {.sink_url = fmt::format("http://127.0.0.1:{}", link.port()), .sink = "concurrency = 1\ntimeout = '5s'"});
  proxy.on_bulk([&](const HttpRequest& request) {
    if (!first.exchange(false)) return proxy.forward(request);
    link.silence();
    delayed.set_value(request);
    return HttpReply{};
  });

  box.sql(add_items(2));
  auto service = box.start();
  auto request = delayed.get_future();
  REQUIRE(request.wait_for(kPatience) == std::future_status::ready);
  box.sql("UPDATE t SET note = 'newer' WHERE id = 1; DELETE FROM t WHERE id = 2");
  REQUIRE(box.converges(service));
  CHECK(proxy.forward(request.get()).status == 200);
  CHECK(box.in_sync());
}

TEST_CASE_METHOD(ProxiedSink, "a body that is too large is split", "[mysql-8.4]") {
  proxy.on_bulk([&](const HttpRequest& request) {
    if (request.body.size() < 20'000) return proxy.forward(request);
    ++turn;
    return HttpReply{413, ""};
  });
  box.sql(add_items(3000, 100));
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
  CHECK(turn > 0);
}

TEST_CASE_METHOD(ProxiedSink, "a blocked or closed index is waited for and makes no dead letter", "[mysql-8.4]") {
  const auto index = '/' + box.search.indices(box.index()).at(0);
  proxy.on_bulk([&](const HttpRequest& request) { return proxy.forward(request); });
  auto service = box.start();
  for (const std::string block : {"write", "read_only_allow_delete"}) {
    box.search.call("PUT", index + "/_settings", fmt::format(R"({{"index.blocks.{}":true}})", block));
    box.sql("UPDATE t SET qty = qty + 1");
    REQUIRE(service.logs("cluster_block_exception"));
    REQUIRE(handles(2));
    box.search.call("PUT", index + "/_settings", fmt::format(R"({{"index.blocks.{}":null}})", block));
    REQUIRE(box.converges(service));
  }
  box.search.call("POST", index + "/_close");
  box.sql("DELETE FROM t WHERE id > 10");
  REQUIRE(service.logs("closed"));
  box.search.call("POST", index + "/_open");
  CHECK(box.converges(service));
  CHECK(service.stop().ok());
  CHECK(box.catch_up().ok());
}

TEST_CASE_METHOD(ProxiedSink, "a higher version from another writer is overtaken", "[mysql-8.4]") {
  box.search.call("PUT", '/' + box.index() + "/_doc/1?version_type=external&version=4000000000000000000", "{}");
  box.sql("UPDATE t SET note = 'ours' WHERE id = 1");
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
  box.sql("DELETE FROM t WHERE id = 1");
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE("a list of nodes outlasts the loss of one", "[mysql-8.4]") {
  const Sandbox box;
  HttpProxy first(box.search.url());
  HttpProxy second(box.search.url());
  box.sql(kItems);
  box.configure({.sink_url = "NODES"});
  const auto config = box.folder / "tailrace.toml";
  write_file(config, replace_all(read_file(config), "'NODES'", fmt::format("['{}', '{}']", first.url(), second.url())));
  auto service = box.start();
  for (auto* lost : {&first, &second}) {
    lost->on_any([](const HttpRequest&) { return HttpReply{}; });
    box.sql(shuffle_items(lost == &first ? 1 : 2, 50));
    REQUIRE(box.converges(service));
    lost->heal();
  }
}

TEST_CASE("the sink is reached by verified HTTPS with each kind of credentials", "[mysql-8.4]") {
  const Sandbox box;
  const Authority authority;
  HttpProxy sink(box.search.url(), authority.issue("sink"));
  const auto trust = fmt::format("ca_file = '{}'\n", authority.certificate());
  const Launch aws{.prefix = {"env", "AWS_ACCESS_KEY_ID=TESTKEY", "AWS_SECRET_ACCESS_KEY=" + std::string(kPassword)}};
  const std::vector<std::pair<std::string, std::string>> logins{
      {"user = 'ann'\npassword = 'open sesame'", "Basic YW5uOm9wZW4gc2VzYW1l"},
      {"api_key = 'a2V5OnZhbHVl'\ngzip = true", "ApiKey a2V5OnZhbHVl"},
      {"aws_region = 'eu-west-1'", "AWS4-HMAC-SHA256 Credential=TESTKEY/"}};
  box.sql(kItems);
  int rows = 0;
  for (const auto& [lines, header] : logins) {
    CAPTURE(lines);
    sink.on_any([&, wanted = header](HttpRequest request) {
      if (!request.headers["authorization"].starts_with(wanted)) return refusal(401, "security_exception");
      request.headers.erase("authorization");
      return sink.forward(request);
    });
    box.configure({.sink_url = sink.url(), .sink = trust + lines});
    box.sql(add_items(100, 100 * rows++));
    CHECK(box.run({"sync", "--until", "end"}, aws).ok());
    CHECK(box.in_sync());
  }
}

TEST_CASE("a sink with a wrong certificate is sent nothing", "[mysql-8.4]") {
  const Sandbox box;
  const Authority trusted;
  const Authority stranger;
  box.sql(kItems + add_items(1));
  for (const auto& identity : {stranger.issue("sink"), trusted.issue("sink", "DNS:elsewhere.example")}) {
    HttpProxy sink(box.search.url(), identity);
    sink.on_any([&](const HttpRequest& request) { return sink.forward(request); });
    box.configure({.sink_url = sink.url(), .sink = fmt::format("ca_file = '{}'", trusted.certificate())});
    CHECK(box.start().logs("certificate"));
    CHECK(sink.handled() == 0);
  }
}

}  // namespace tailrace::test
