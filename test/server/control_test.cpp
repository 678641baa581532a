// An operator pauses an index, mends some of its documents, and tries a generation before it goes live.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

struct Controlled {
  Controlled() {
    box.begin(kItems + add_items(100) + "CREATE TABLE u LIKE t; INSERT INTO u VALUES (1, 0, 'x');",
              {.rules = box.rule() + box.rule("u")});
  }

  Outcome reindex(const std::string& flag) const { return box.run({"reindex", box.index(), flag}); }
  std::string generation(int n) const { return fmt::format("{}-{:06}", box.index(), n); }
  bool alias_is_on(int n) const { return box.search.indices(box.index()) == std::vector{generation(n)}; }

  Sandbox box;
};

}  // namespace

TEST_CASE_METHOD(Controlled, "a pause holds one index across a crash and loses nothing", "[mysql-8.4]") {
  const auto before = box.expected();
  {
    auto service = box.start();
    REQUIRE(service.logs("following"));
    CHECK(box.run({"pause", "--index", "nope"}).refused("nope"));
    REQUIRE(box.run({"pause", "--index", box.index()}).ok());
    box.sql("DELETE FROM t WHERE id <= 10; UPDATE t SET qty = 7; UPDATE u SET qty = 1");
    CHECK(box.converges(service, "u"));
    CHECK(box.run({"status"}).mentions("paused"));
    CHECK(box.run({"resync", box.index(), "1"}).refused("paused"));
    REQUIRE(service.kill());
  }
  box.sql("ALTER TABLE t ADD extra INT DEFAULT 1");
  CHECK(box.catch_up().exited(3));
  CHECK(box.holds(before));
  CHECK(conforms(box.checkpoint(), "checkpoint"));
  auto service = box.start();
  REQUIRE(service.logs("following"));
  REQUIRE(box.run({"resume"}).ok());
  CHECK(box.converges(service));
}

TEST_CASE_METHOD(Controlled, "a pause needs no service and writes nothing first", "[mysql-8.4]") {
  const auto before = box.expected();
  box.sql("UPDATE t SET qty = 7; UPDATE u SET qty = 1");
  REQUIRE(box.run({"pause"}).ok());
  REQUIRE(box.run({"resume", "--index", box.index("u")}).ok());
  CHECK(box.catch_up().mentions("paused"));
  CHECK(box.holds(before));
  CHECK(box.in_sync("u"));
  REQUIRE(box.run({"resume"}).ok());
  CHECK(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE_METHOD(Controlled, "a resync mends what it names and no more", "[mysql-8.4][mariadb]") {
  box.sql("SET sql_log_bin = 0; UPDATE t SET qty = -1; DELETE FROM t WHERE id IN (2, 3)");
  CHECK(box.run({"resync", box.index(), "1", "2", "x' OR 1"}).ok());
  CHECK(box.run({"resync", box.index(), "--where", "t.id > 90 -- the last"}).mentions("10 rows"));
  CHECK(box.search.count(box.index(), R"({"term":{"qty":-1}})") == 11);
  CHECK(box.search.count(box.index()) == 99);
  CHECK(box.run({"resync", box.index(), "--where", "nope = 1"}).refused("nope"));
  CHECK(box.run({"resync", box.index(), "--where", "1) OR (1"}).refused("one expression"));
  CHECK(box.run({"resync", box.index()}).refused("--where"));
  CHECK(box.catch_up().ok());
}

TEST_CASE_METHOD(Controlled, "a generation waits across a crash and can be taken back", "[mysql-8.4]") {
  CHECK(reindex("--rollback").refused("no earlier generation"));
  CHECK(reindex("--swap").refused("--no-swap"));
  {
    auto service = box.start();
    REQUIRE(service.logs("following"));
    REQUIRE(reindex("--no-swap").ok());
    CHECK(box.run({"status"}).mentions("kept in step"));
    CHECK(box.search.call("GET", '/' + generation(2) + "/_count")["count"].integer() == 100);
    REQUIRE(service.kill());
  }
  box.sql("DELETE FROM t WHERE id = 1");
  REQUIRE(box.catch_up().ok());
  CHECK(same_documents(box.expected(), box.search.documents(generation(2))));
  CHECK(conforms(box.checkpoint(), "checkpoint"));
  CHECK(box.run({"reindex", box.index()}).refused("--swap"));
  CHECK(alias_is_on(1));
  box.sql("SET sql_log_bin = 0; UPDATE t SET qty = -1 WHERE id = 5");
  REQUIRE(box.run({"resync", box.index(), "5"}).ok());
  REQUIRE(reindex("--swap").ok());
  CHECK(alias_is_on(2));
  CHECK(box.in_sync());

  box.sql("DELETE FROM t WHERE id = 2; UPDATE t SET qty = 7");
  REQUIRE(reindex("--rollback").ok());
  CHECK(alias_is_on(1));
  CHECK(box.in_sync());
  CHECK(reindex("--rollback").refused("no earlier generation"));
  REQUIRE(box.run({"reindex", box.index()}).ok());
  CHECK(alias_is_on(3));
  REQUIRE(reindex("--rollback").ok());
  CHECK(alias_is_on(1));
}

}  // namespace tailrace::test
