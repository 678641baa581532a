// Documents that the sink refuses are kept with the reason, and the rest flows on.
#include <thread>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

// The index takes only numbers for `note`, and rows 2 and 3 hold words.
struct PickyIndex {
  void begin(const Settings& settings = {}) const {
    // All fields are mapped, because a busy cluster fails a document whose new field it cannot add in time.
    box.search.call("PUT", '/' + box.index(), R"({"mappings":{"properties":{
        "id":{"type":"long"},"qty":{"type":"long"},"note":{"type":"long"}}}})");
    box.begin(kItems, settings);
    box.sql("INSERT INTO t VALUES (1, 0, '10'), (2, 0, 'twenty'), (3, 0, 'thirty'), (4, 0, '40')");
  }

  void mend_mapping() const {
    box.search.call("PUT", '/' + box.index() + "/_mapping",
                    R"({"properties":{"note":{"type":"long","ignore_malformed":true}}})");
  }

  Outcome letters() const { return box.run({"dead-letters", "list"}); }

  Sandbox box;
};

}  // namespace

TEST_CASE_METHOD(PickyIndex, "a dead letter lasts until its row is written or deleted", "[mysql-8.4]") {
  begin();
  CHECK(box.catch_up().exited(3));
  CHECK(box.holds(box.expected("t", "id IN (1, 4)")));
  CHECK(letters().mentions("parsing_exception"));
  CHECK(conforms(box.checkpoint(), "checkpoint"));

  box.sql("UPDATE t SET note = '20' WHERE id = 2");
  CHECK(box.catch_up().exited(3));
  box.sql("DELETE FROM t WHERE id = 3");
  CHECK(box.catch_up().ok());
  CHECK(box.in_sync());
  CHECK_FALSE(letters().mentions("parsing_exception"));
}

TEST_CASE_METHOD(PickyIndex, "a refusal among thousands of documents is traced to its own", "[mysql-8.4]") {
  begin();
  box.sql("DELETE FROM t WHERE id IN (2, 3)");
  REQUIRE(box.catch_up().ok());
  box.sql(fmt::format("INSERT INTO t SELECT 10 + n, 0, IF(n = 7000, 'many', n) FROM {}", sequence(10'000)));
  CHECK(box.catch_up().exited(3));
  CHECK(box.holds(box.expected("t", "id <> 7010")));
  CHECK(letters().mentions("7010"));
}

TEST_CASE_METHOD(PickyIndex, "retry sends the current rows, alone or through the service", "[mysql-8.4]") {
  begin();
  CHECK(box.catch_up().exited(3));
  box.sql("SET sql_log_bin = 0; UPDATE t SET note = '20' WHERE id = 2");
  CHECK(box.run({"dead-letters", "retry"}).exited(3));
  CHECK(box.holds(box.expected("t", "id <> 3")));

  auto service = box.start();
  box.sql("INSERT INTO t VALUES (5, 0, '50')");
  REQUIRE(box.comes_to_hold(service, box.expected("t", "id <> 3")));
  box.sql("SET sql_log_bin = 0; UPDATE t SET note = '30' WHERE id = 3");
  CHECK(box.run({"dead-letters", "retry"}).ok());
  CHECK(box.in_sync());
}

TEST_CASE_METHOD(PickyIndex, "when told to, a refusal stops the service before the checkpoint", "[mysql-8.4]") {
  begin({.sink = GENERATE("on_reject = 'stop'", "max_dead_letters = 1")});
  CHECK(box.run({"sync"}).exited(1));

  mend_mapping();
  box.configure();
  CHECK(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE_METHOD(PickyIndex, "a stop at a refusal loses nothing if the same reply parks the index", "[mysql-8.4]") {
  HttpProxy proxy{box.search.url()};
  begin({.sink_url = proxy.url(), .sink = "max_dead_letters = 1"});
  proxy.on_bulk([&](const HttpRequest& request) {
    // This is how a cluster answers once it has waited in vain for a mapping update.
    std::this_thread::sleep_for(2s);
    return refuse_items(proxy, request, 500, "mapper_exception",
                        [](auto& action) { return action.meta["_id"].text == "1"; });
  });
  CHECK(box.run({"sync"}).exited(1));

  mend_mapping();
  box.configure();
  // The backlog has rows 1 and 3. Row 2 is within the limit, so it stays a dead letter.
  CHECK(box.catch_up().exited(3));
  CHECK(box.holds(box.expected("t", "id <> 2")));
  CHECK(box.run({"dead-letters", "retry"}).ok());
  CHECK(box.in_sync());
}

TEST_CASE("an excluded column is in no document, dead letter, state or log", "[mysql-8.4]") {
  const Sandbox box;
  box.search.call("PUT", '/' + box.index(), R"({"mappings":{"properties":{"qty":{"type":"byte"}}}})");
  box.begin(kItems, {.rules = box.rule("t", "exclude = ['note']")});
  box.sql("INSERT INTO t VALUES (1, 1, 'confidential'), (2, 1000, 'confidential')");
  const auto outcome = box.catch_up();
  CHECK(outcome.exited(3));
  CHECK_FALSE(outcome.mentions("confidential"));
  CHECK_FALSE(box.run({"dead-letters", "list"}).mentions("confidential"));
  CHECK(run({"grep", "-r", "confidential", box.folder.path()}).exited(1));
  CHECK(box.holds(without(box.expected("t", "id = 1"), {"note"})));
}

TEST_CASE("verify does not show a column that has since been excluded", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + "INSERT INTO t VALUES (1, 1, 'confidential')");
  box.configure({.rules = box.rule("t", "exclude = ['note']")});
  const auto outcome = box.run({"verify", "--json"});
  CHECK(outcome.exited(3));
  CHECK_FALSE(outcome.mentions("confidential"));
}

}  // namespace tailrace::test
