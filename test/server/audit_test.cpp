// The service audits its indices by itself.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

struct Audited {
  Settings settings(const std::string& lines = {}, const std::string& every = "1s") const {
    return {.rest = fmt::format("[http]\nlisten = '127.0.0.1:{}'\n[audit]\nevery = '{}'\n{}", port, every, lines)};
  }
  HttpReply get(const std::string& target) const {
    return send_http(fmt::format("http://127.0.0.1:{}", port), {.target = target});
  }

  // -1 where there is no such sample.
  double audit_metric(const std::string& name) const {
    const auto start = fmt::format("tailrace_audit_{}{{index=\"{}\"}} ", name, box.index());
    for (const std::string& line : split(get("/metrics").body, '\n')) {
      if (line.starts_with(start)) return std::stod(line.substr(start.size()));
    }
    return -1;
  }
  double differences() const { return audit_metric("differences_total"); }
  double proved_at() const { return audit_metric("completed_timestamp_seconds"); }
  bool is_proved_anew() const {
    const double before = std::max(proved_at(), 0.0);
    return eventually([&] { return proved_at() > before; });
  }

  // One document is different, one missing and one extra.
  void spoil() const {
    box.search.call("PUT", '/' + box.index() + "/_doc/1", R"({"id":1,"qty":-1})");
    box.search.call("DELETE", '/' + box.index() + "/_doc/2");
    box.sql("SET sql_log_bin = 0; DELETE FROM t WHERE id = 3");
  }

  // The audit in the checkpoint, which is absent if there is none.
  Json stored() const {
    const auto checkpoint = Json::parse(box.checkpoint());
    for (const Json& job : checkpoint["jobs"].items) {
      if (job["kind"].text == "audit") return job;
    }
    return {};
  }
  // The key that its cursor has reached or, in the sweep, kSweep and the next slice. It is -1 if there is no audit.
  int64_t stored_place() const {
    const Json job = stored();
    if (!job.present()) return -1;
    const auto& values = job["cursor"]["values"].items;
    const bool is_sweeping = job["tables"].items.empty() && job["rows_done"].integer() > 0;
    return (is_sweeping ? kSweep : 0) + (values.empty() ? 0 : values.front().integer());
  }

  static constexpr int64_t kSweep = 1'000'000;
  Sandbox box;
  const uint16_t port = free_port();
};

}  // namespace

TEST_CASE_METHOD(Audited, "an audit mends, logs and counts what no log shows", "[mysql-8.4]") {
  box.begin(kItems + add_items(100), settings());
  spoil();
  CHECK(box.run({"plan"}).mentions("will audit"));
  auto service = box.start();
  REQUIRE(service.logs("following"));
  REQUIRE(is_proved_anew());
  CHECK(box.in_sync());
  CHECK(differences() == 3);
  CHECK(service.logs("wrong, such as the extra 3; repaired"));
  CHECK(box.run({"status"}).mentions("proved right"));
  CHECK(conforms(get("/status").body, "status"));
  CHECK(conforms(box.checkpoint(), "checkpoint"));
}

TEST_CASE_METHOD(Audited, "an audit that may not repair only reports", "[mysql-8.4]") {
  Settings reporting = settings("repair = false");
  reporting.source = "max_rows_per_second = 100";  // The repair below then lasts until the next audit is due.
  box.begin(kItems + add_items(100), reporting);
  spoil();
  const auto spoilt = box.search.documents(box.index());
  auto service = box.start();
  REQUIRE(service.logs("verify --repair"));
  CHECK(eventually([&] { return differences() >= 3; }));
  CHECK(proved_at() == 0);
  CHECK(box.holds(spoilt));
  REQUIRE(box.run({"verify", "--repair"}).ok());
  CHECK(is_proved_anew());
}

TEST_CASE_METHOD(Audited, "an audit takes no change on its way for a difference", "[mysql-8.4]") {
  box.begin(kItems + add_items(200), settings());
  auto service = box.start();
  REQUIRE(service.logs("following"));
  auto writer = box.sql_in_background(shuffle_items(1, 20'000));
  for (int audits = 0; audits < 3; ++audits) REQUIRE(is_proved_anew());
  CHECK(differences() == 0);
}

TEST_CASE_METHOD(Audited, "an audit goes on after a crash, in the tables and in the sweep", "[mysql-8.4]") {
  box.begin(kItems + add_items(4000), settings());
  box.sql(
      "SET sql_log_bin = 0; UPDATE t SET qty = -1 WHERE id = 4000; DELETE FROM t WHERE id % 1000 = 500;"
      "INSERT INTO t VALUES (5000, 0, 'a'), (5001, 0, 'b'), (5002, 0, 'c'), (5003, 0, 'd')");
  int64_t reached = -1;
  const auto has_not_gone_back = [&] {
    const int64_t place = stored_place();
    return place == -1 || place >= reached;
  };
  for (const int64_t goal : {int64_t{2000}, kSweep + 1}) {
    auto service = box.start();
    REQUIRE(eventually([&] { return !has_not_gone_back() || stored_place() >= goal; }));
    REQUIRE(service.kill());
    REQUIRE(has_not_gone_back());
    reached = stored_place();
    CHECK(conforms(box.checkpoint(), "checkpoint"));
  }
  // No further audit follows, so this one has to mend all.
  box.configure(settings("", "1h"));
  auto service = box.start();
  REQUIRE(eventually([&] { return !has_not_gone_back() || !stored().present(); }));
  CHECK_FALSE(stored().present());
  CHECK(proved_at() > 0);
  CHECK(box.in_sync());
}

TEST_CASE_METHOD(Audited, "an audit that fails leaves the service ready, and mends the next generation",
                 "[mysql-8.4]") {
  HttpProxy sink{box.search.url()};
  Settings proxied = settings();
  proxied.sink_url = sink.url();
  box.begin(kItems + add_items(10), proxied);
  REQUIRE(box.run({"reindex", box.index(), "--no-swap"}).ok());
  box.sql("SET sql_log_bin = 0; UPDATE t SET qty = -1 WHERE id = 1");
  sink.on_any([&](const HttpRequest& request) {
    return contains(request.target, "_mget") ? refusal(503, "unavailable") : sink.forward(request);
  });
  auto service = box.start();
  REQUIRE(service.logs("it keeps trying"));
  CHECK(get("/readyz").status == 200);
  sink.heal();
  CHECK(box.converges(service));
  CHECK(eventually([&] { return same_documents(box.expected(), box.search.documents(box.index() + "-000002")); }));
}

TEST_CASE_METHOD(Audited, "a slow audit holds up nothing, and only a service runs or drops it", "[mysql-8.4]") {
  box.begin(kItems + add_items(1000), settings("max_rows_per_second = 2"));
  {
    auto service = box.start();
    REQUIRE(eventually([&] { return stored_place() > 0; }));
    CHECK(get("/readyz").status == 200);
    CHECK(contains(get("/status").body, R"("jobs":[])"));
    CHECK(box.run({"status"}).mentions("Audit "));
    CHECK(box.run({"verify"}).ok());
    REQUIRE(service.stop().ok());
  }
  const int64_t reached = stored_place();
  CHECK(box.catch_up().ok());
  CHECK(box.run({"verify", "--repair"}).ok());
  CHECK(stored_place() == reached);
  CHECK(box.run({"reindex", box.index()}).ok());
  CHECK(stored_place() == 0);

  auto service = box.start();
  REQUIRE(service.logs("following"));
  Settings without = settings();
  without.rest.erase(without.rest.find("[audit]"));
  box.configure(without);
  REQUIRE(box.run({"reload"}).ok());
  CHECK(eventually([&] { return stored_place() == -1; }));
}

}  // namespace tailrace::test
