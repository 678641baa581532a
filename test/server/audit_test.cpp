// The service audits its indices by itself.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

struct Audited {
  Settings settings(const std::string& lines = {}) const {
    return {.rest = fmt::format("[http]\nlisten = '127.0.0.1:{}'\n[audit]\nevery = '1s'\n{}", port, lines)};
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

  // How far the audit in the checkpoint has come, or -1 if there is none.
  int64_t stored_rows() const {
    const auto checkpoint = Json::parse(box.checkpoint());
    for (const auto& job : checkpoint["jobs"].items) {
      if (job["kind"].text == "audit") return job["rows_done"].integer();
    }
    return -1;
  }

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
  CHECK(service.logs("1 missing, 1 extra, 1 different"));
  CHECK(box.run({"status"}).mentions("proved right"));
  CHECK(conforms(get("/status").body, "status"));
  CHECK(conforms(box.checkpoint(), "checkpoint"));
}

TEST_CASE_METHOD(Audited, "an audit that may not repair only reports", "[mysql-8.4]") {
  box.begin(kItems + add_items(100), settings("repair = false"));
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
  constexpr int64_t kRows = 1000;
  box.begin(kItems + add_items(kRows), settings("max_rows_per_second = 300"));
  box.sql("SET sql_log_bin = 0; UPDATE t SET qty = -1 WHERE id = 1000; DELETE FROM t WHERE id % 100 = 50");
  int64_t reached = 0;
  for (const int64_t goal : {kRows / 4, kRows + kRows / 4}) {
    auto service = box.start();
    REQUIRE(eventually([&] {
      REQUIRE(stored_rows() >= (reached == 0 ? -1 : reached));
      return stored_rows() >= goal;
    }));
    REQUIRE(service.kill());
    reached = stored_rows();
    CHECK(conforms(box.checkpoint(), "checkpoint"));
  }
  auto service = box.start();
  REQUIRE(service.logs("following"));
  int64_t furthest = reached;
  REQUIRE(eventually([&] {
    furthest = std::max(furthest, stored_rows());
    return proved_at() > 0;
  }));
  // It read no row again, and listed no more than the index once more.
  CHECK(furthest < 3 * kRows);
  CHECK(box.in_sync());
}

TEST_CASE_METHOD(Audited, "a slow audit holds up nothing, and only a service runs or drops it", "[mysql-8.4]") {
  box.begin(kItems + add_items(1000), settings("max_rows_per_second = 2"));
  {
    auto service = box.start();
    REQUIRE(eventually([&] { return stored_rows() > 0; }));
    CHECK(get("/readyz").status == 200);
    CHECK(contains(get("/status").body, R"("jobs":[])"));
    CHECK(box.run({"status"}).mentions("Audit "));
    CHECK(box.run({"verify"}).ok());
    REQUIRE(service.stop().ok());
  }
  const int64_t reached = stored_rows();
  CHECK(box.catch_up().ok());
  CHECK(box.run({"verify", "--repair"}).ok());
  CHECK(stored_rows() == reached);
  CHECK(box.run({"reindex", box.index()}).ok());
  CHECK(stored_rows() == 0);

  auto service = box.start();
  REQUIRE(service.logs("following"));
  Settings without = settings();
  without.rest.erase(without.rest.find("[audit]"));
  box.configure(without);
  REQUIRE(box.run({"reload"}).ok());
  CHECK(eventually([&] { return stored_rows() == -1; }));
}

}  // namespace tailrace::test
