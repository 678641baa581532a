// Seeing what the service does: status, explain and the HTTP endpoints.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

// A service with [http], and a sink that can be taken away.
struct Observed {
  Settings settings(const std::string& rules = {}) const {
    return {.rules = rules, .sink_url = sink.url(), .rest = fmt::format("[http]\nlisten = '127.0.0.1:{}'", port)};
  }
  std::string url() const { return fmt::format("http://127.0.0.1:{}", port); }
  HttpReply get(const std::string& target) const { return send_http(url(), {.target = target}); }
  bool comes_to_answer(const std::string& target, int status) const {
    return eventually([&] { return get(target).status == status; });
  }

  // -1 where there is no such sample.
  double metric(const std::string& name) const {
    for (const std::string& line : split(get("/metrics").body, '\n')) {
      if (line.starts_with(name + ' ')) return std::stod(line.substr(name.size()));
    }
    return -1;
  }

  Sandbox box;
  HttpProxy sink{box.search.url()};
  const uint16_t port = free_port();
};

HttpReply unavailable(const HttpRequest& /*request*/) { return refusal(503, "unavailable"); }

}  // namespace

TEST_CASE_METHOD(Observed, "probes, metrics and status tell of an outage", "[mysql-8.4]") {
  box.begin(kItems, settings());
  CHECK(box.run({"status"}).mentions("not running"));

  sink.on_any(unavailable);
  auto service = box.start();
  REQUIRE(comes_to_answer("/healthz", 200));
  CHECK(get("/readyz").status == 503);
  CHECK(eventually([&] { return metric("tailrace_lag_seconds") > 0; }));
  sink.heal();
  REQUIRE(comes_to_answer("/readyz", 200));
  box.sql(add_items(5));
  REQUIRE(box.converges(service));
  CHECK(eventually([&] { return metric("tailrace_lag_seconds") == 0; }));
  CHECK(metric("tailrace_documents_total{action=\"write\"}") == 5);

  sink.on_bulk(unavailable);
  box.sql("DELETE FROM t WHERE id = 1");
  REQUIRE(comes_to_answer("/readyz", 503));
  CHECK(eventually([&] { return metric("tailrace_lag_seconds") >= 2; }));
  CHECK(metric("tailrace_trouble{subject=\"sink\"}") == 1);
  CHECK(get("/healthz").status == 200);
  CHECK(conforms(get("/status?history").body, "status"));
  CHECK(box.run({"status"}).mentions("staged by a test"));
  CHECK(box.run({"explain", box.index(), "1"}).mentions("the service is held up"));
  for (const char* target : {"/", "/status", "/metrics", "/readyz"}) CHECK_FALSE(contains(get(target).body, kPassword));

  const auto metrics = get("/metrics").body;
  for (const auto& word :
       split(output_of({"grep", "-oh", "tailrace_[a-z_]*", TAILRACE_SOURCE_DIR "/packaging/helm/alerts.yml"}), '\n'))
    CHECK(contains(metrics, "# TYPE " + word + ' '));

  sink.heal();
  CHECK(comes_to_answer("/readyz", 200));
  CHECK(service.stop().ok());
}

TEST_CASE_METHOD(Observed, "the HTTP server is read-only and bounded", "[mysql-8.4]") {
  box.begin(kItems, settings());
  auto service = box.start();
  REQUIRE(comes_to_answer("/readyz", 200));
  CHECK(send_http(url(), {"POST", "/status", "{}"}).status == 405);
  CHECK(send_http(url(), {"DELETE", "/"}).status == 405);
  CHECK(get("/tailrace.toml").status == 404);
  CHECK(get("/status?" + std::string(20'000, 'x')).status == 431);

  // Clients that say nothing keep no probe out, and are dropped.
  const auto idle_clients = R"(for _ in {1..100}; do exec {fd}<>"/dev/tcp/127.0.0.1/$0"; done
                               curl -fsS --noproxy '*' "http://127.0.0.1:$0/readyz" && cat <&"$fd")";
  CHECK(run({"bash", "-c", idle_clients, std::to_string(port)}).ok());

  Settings second = settings();
  second.state = "path = 'second'";
  box.configure(second, "second.toml");
  CHECK(box.run({"sync", "-c", "second.toml"}).refused("http.listen"));
}

TEST_CASE("explain says why a document differs, and shows no excluded column", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  box.search.call("PUT", '/' + box.index(), R"({"mappings":{"properties":{"qty":{"type":"byte"}}}})");
  box.begin(kItems + "ALTER TABLE t ADD shop INT NOT NULL DEFAULT 7",
            {.rules = box.rule("t", "exclude = ['note']\nwhere = \"qty > 0 AND note <> ''\"\nrouting = 'shop'")});
  box.sql(R"(INSERT INTO t (id, qty) VALUES (1, 1), (2, 0), (3, 1000), (4, 1), (5, 1), (6, 1), (7, 1);
             UPDATE t SET note = 'confidential')");
  CHECK(box.catch_up().exited(3));
  box.sql(R"(SET sql_log_bin = 0; UPDATE t SET qty = 99 WHERE id = 4; DELETE FROM t WHERE id = 5;
             UPDATE t SET shop = 8 WHERE id = 6; INSERT INTO t VALUES (8, 1, 'confidential', 7))");
  box.search.call("PUT", '/' + box.index() + "/_doc/7?routing=7", R"({"id":7,"qty":1,"shop":7,"memo":"confidential"})");

  const std::map<std::string, std::string> reasons{{"1", "They agree"},
                                                   {"2", "left out by where"},
                                                   {"3", "dead letter"},
                                                   {"4", "\"qty\" should be 99, and the index has 1"},
                                                   {"5", "a document that it should not"},
                                                   {"6", R"(routing "7", and the row gives "8")"},
                                                   {"7", "memo may hold a column"},
                                                   {"8", "no service is running"},
                                                   {"9", "no row has this id"},
                                                   {"1' OR '1", "can make this id"}};
  for (const auto& [id, reason] : reasons) {
    const auto outcome = box.run({"explain", box.index(), id});
    CHECK(outcome.ok());
    CHECK(outcome.mentions(reason));
    CHECK_FALSE(outcome.mentions("confidential"));
  }
  CHECK(box.run({"explain", box.index() + "x", "1"}).refused("did you mean"));
}

TEST_CASE("explain shows the links of a rule's SQL", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(
      "CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE part (id INT PRIMARY KEY, owner INT, KEY (owner));"
      "INSERT INTO t VALUES (1), (2); INSERT INTO part VALUES (1, 1)",
      {.rules = box.rule("t", "where_sql = 'EXISTS (SELECT 1 FROM part WHERE part.owner = t.id)'") +
                "[[rule]]\nid = 'id'\nquery = 'SELECT id, (SELECT COUNT(*) FROM part) AS n FROM t'\nindex = '" +
                box.index("q") + "'"});
  const auto filtered = box.run({"explain", box.index(), "2"});
  CHECK(filtered.mentions("left out by where_sql"));
  CHECK(filtered.mentions("part is linked by part.owner = t.id"));
  const auto queried = box.run({"explain", box.index("q"), "2"});
  CHECK(queried.mentions("Row of the query"));
  CHECK(queried.mentions("part queues a reconcile"));
  CHECK(queried.mentions("They agree"));
}

TEST_CASE("explain knows of a pipeline, and of rules that the service has not read", "[mysql-8.4]") {
  const Sandbox box;
  const std::string pipeline = "/_ingest/pipeline/" + box.database;
  box.search.call("PUT", pipeline, R"({"processors":[{"remove":{"field":"note"}}]})");
  box.search.call("PUT", '/' + box.index("u"), R"({"settings":{"default_pipeline":")" + box.database + "\"}}");
  const std::string piped = box.rule("t", "pipeline = '" + box.database + "'");
  box.begin(kItems + add_items(1) + "; CREATE TABLE u LIKE t; CREATE TABLE v LIKE t; INSERT INTO u SELECT * FROM t",
            {.rules = piped + box.rule("u")});
  const auto explain = [&](const std::string& name, const std::string& id = "1") {
    return box.run({"explain", box.index(name), id});
  };
  for (const auto* name : {"t", "u"}) {
    const auto outcome = explain(name);
    CHECK(outcome.mentions("to the pipeline " + box.database));
    CHECK(outcome.mentions("cannot be compared"));
  }

  auto service = box.start();
  REQUIRE(service.logs("following"));
  CHECK(box.run({"backfill", "--index", box.index()}).out == box.index() + ": backfilled\n");
  box.search.call("DELETE", '/' + box.index() + "/_doc/1");
  CHECK(explain("t").mentions("may have dropped it"));
  box.configure({.rules = box.rule("t", "exclude = ['qty']") + box.rule("u") + box.rule("v")});
  const auto edited = explain("t");
  CHECK(edited.mentions("the service runs with other rules"));
  CHECK_FALSE(edited.mentions("--repair"));
  CHECK(explain("v").mentions("the service runs with other rules"));
  CHECK_FALSE(explain("u").mentions("other rules"));
  CHECK(service.stop().ok());
  CHECK(explain("t").mentions("have changed since tailrace last ran"));
  box.search.remove(box.database + '*');
  box.search.call("DELETE", pipeline);
}

}  // namespace tailrace::test
