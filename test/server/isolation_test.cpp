// One index's trouble, or one row's, holds up no other index and loses nothing.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/proxies.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

// The table t goes to an index that is in trouble, and u to one that is not.
struct TwoIndices {
  TwoIndices() { box.sql(kItems + add_items(100) + "CREATE TABLE u LIKE t; INSERT INTO u VALUES (1, 0, 'x');"); }

  void configure(const std::string& lines = {}, const std::string& top = {}) const {
    box.configure({.top = top, .rules = box.rule("t", lines) + box.rule("u")});
  }
  void block(bool blocked) const {
    box.search.call("PUT", '/' + box.index() + "/_settings",
                    blocked ? R"({"index.blocks.write":true})" : R"({"index.blocks.write":null})");
  }
  Verdict other_index_follows(Process& service) const {
    box.sql("UPDATE u SET qty = qty + 1");
    return box.converges(service, "u");
  }
  Verdict status_mentions(const std::string& text) const {
    return eventually([&] { return box.run({"status"}).mentions(text); });
  }

  Sandbox box;
};

}  // namespace

TEST_CASE_METHOD(TwoIndices, "a blocked index is parked, outlasts a crash and catches up", "[mysql-8.4][slow]") {
  // tailrace may not sweep an index that it did not create, so it has to remember the deletes.
  box.search.call("PUT", '/' + box.index(), "{}");
  configure();
  REQUIRE(box.catch_up().ok());
  block(true);
  {
    auto service = box.start();
    box.sql("DELETE FROM t WHERE id <= 10;" + add_items(25'000, 1000));
    CHECK(other_index_follows(service));
    CHECK(status_mentions("parked: status 403 cluster_block_exception"));
    CHECK(eventually([&] { return contains(box.checkpoint(), R"("overflowed":true)"); }));
    CHECK(box.checkpoint().size() < 100'000);
    CHECK(conforms(box.checkpoint(), "checkpoint"));
    REQUIRE(service.kill());
  }
  auto service = box.start();
  CHECK(other_index_follows(service));
  block(false);
  CHECK(box.converges(service));
  CHECK(service.stop().ok());
  CHECK(box.catch_up().ok());
}

TEST_CASE_METHOD(TwoIndices, "a one-shot run finishes the other indices before it gives up on one", "[mysql-8.4]") {
  configure({}, "give_up_after = '3s'");
  REQUIRE(box.catch_up().ok());
  box.search.call("POST", '/' + box.index() + "/_close");
  box.sql("UPDATE t SET qty = -1 WHERE id < 5; UPDATE u SET qty = 7");
  const auto run = box.catch_up();
  CHECK(run.exited(1));
  CHECK(run.mentions("index " + box.index()));
  CHECK(box.in_sync("u"));

  box.search.call("POST", '/' + box.index() + "/_open");
  configure();
  CHECK(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE_METHOD(TwoIndices, "an embed whose query fails parks only its index", "[mysql-8.4][mariadb]") {
  const auto set_collation = [&](const std::string& table, const std::string& collation) {
    box.sql("ALTER TABLE " + table + " MODIFY note VARCHAR(200) CHARACTER SET utf8mb4 COLLATE " + collation);
  };
  box.sql("CREATE TABLE e LIKE t");
  set_collation("t", "utf8mb4_general_ci");
  set_collation("e", "utf8mb4_general_ci");
  configure("[[rule.embed]]\nfield = 'e'\ntable = 'e'\non = { note = 'note' }");
  REQUIRE(box.catch_up().ok());
  auto service = box.start();

  set_collation("e", "utf8mb4_unicode_ci");
  box.sql(add_items(3000, 1000));
  CHECK(other_index_follows(service));
  CHECK(status_mentions("Illegal mix of collations"));
  CHECK(box.run({"verify", "--index", box.index()}).refused("Illegal mix of collations"));
  set_collation("e", "utf8mb4_general_ci");
  CHECK(box.converges(service));
}

TEST_CASE_METHOD(TwoIndices, "a mapping that refuses everything fails the reindex and not the service", "[mysql-8.4]") {
  box.sql(add_items(2000, 1000));
  write_file(box.folder / "index.json", "{}");
  box.configure({.rules = box.rule("t", "mapping = 'index.json'"), .sink = "on_reject = 'stop'"});
  auto service = box.start();
  REQUIRE(box.converges(service));

  write_file(box.folder / "index.json", R"({"mappings":{"properties":{"note":{"type":"ip"}}}})");
  const auto reindex = box.run({"reindex", box.index()});
  CHECK(reindex.exited(3));
  CHECK(reindex.mentions("was refused"));
  box.sql("UPDATE t SET qty = -1 WHERE id = 1");
  CHECK(box.converges(service));

  CHECK(box.run({"reindex", box.index(), "--abort"}).ok());
  CHECK(box.search.indices(box.index() + "-*").size() == 1);
  CHECK(service.stop().ok());
  CHECK(box.run({"dead-letters", "list"}).mentions("no dead letters"));
}

TEST_CASE_METHOD(TwoIndices, "an index that cannot be created waits alone", "[mysql-8.4]") {
  HttpProxy proxy{box.search.url()};
  proxy.on_any([&](const HttpRequest& request) {
    if (request.method != "PUT" || request.target != '/' + box.index() + "-000001") return proxy.forward(request);
    return HttpReply{400,
                     R"({"error":{"type":"validation_exception","reason":"this action would add [2] total shards, )"
                     R"(but this cluster currently has [1000]/[1000] maximum shards open"}})"};
  });
  box.configure({.rules = box.rule("t") + box.rule("u"), .sink_url = proxy.url()});
  auto service = box.start();
  CHECK(box.converges(service, "u"));
  box.sql("DELETE FROM t WHERE id = 1");
  CHECK(other_index_follows(service));
  CHECK(status_mentions("maximum shards open"));
  CHECK(box.search.indices(box.index() + "*").empty());

  proxy.heal();
  CHECK(box.converges(service));
}

TEST_CASE("a locked row holds up no other row", "[mysql-8.4]") {
  // With no GTIDs and no grant on performance_schema, reads take row locks.
  const Sandbox box;
  const std::string user = box.database + "_least";
  box.sql(kItems + add_items(50) + "CREATE TABLE e (id INT PRIMARY KEY, v INT); INSERT INTO e VALUES (7, 0);" +
          fmt::format("SET sql_log_bin = 0; CREATE USER {0}; GRANT SELECT ON {1}.* TO {0};"
                      "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {0}",
                      user, box.database));
  box.configure({.rules = box.rule("t", "[[rule.embed]]\nfield = 'e'\ntable = 'e'\non = { id = 'id' }"),
                 .source_url = fmt::format("mysql://{}@127.0.0.1:{}/{}", user, box.source->port(), box.database)});
  CHECK(box.run({"check"}).mentions("row locks"));
  REQUIRE(box.catch_up().ok());
  auto service = box.start();
  const auto changed = [&] { return box.search.count(box.index(), R"({"term":{"qty":-1}})"); };

  const auto holder = box.sql_in_background("BEGIN; UPDATE e SET v = 1; DO GET_LOCK(DATABASE(), 0), SLEEP(600)");
  const auto holders_id = [&] { return box.sql("SELECT IS_USED_LOCK(DATABASE())").at(0).at(0); };
  REQUIRE(eventually([&] { return holders_id() != "NULL"; }));
  box.sql("UPDATE t SET qty = -1");
  CHECK(eventually([&] { return changed() >= 49; }));

  box.sql("KILL " + holders_id());
  CHECK(eventually([&] { return changed() == 50; }));
  box.sql("SET sql_log_bin = 0; DROP USER " + user);
}

}  // namespace tailrace::test
