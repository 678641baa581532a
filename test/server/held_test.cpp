// A slip in the config destroys nothing, and an index that others have touched is not taken for right.
#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

struct FilledIndex {
  FilledIndex() { box.begin(kItems + add_items(100)); }

  void set_rule(const std::string& lines) const { box.configure({.rules = box.rule("t", lines)}); }
  int64_t count() const { return box.search.count(box.index()); }
  void move_alias(const std::string& from, const std::string& to) const {
    const auto action = [&](const std::string& verb, const std::string& number) {
      return R"({")" + verb + R"(":{"alias":")" + box.index() + R"(","index":")" + box.index() + number + R"("}})";
    };
    box.search.call("POST", "/_aliases", R"({"actions":[)" + action("remove", from) + ',' + action("add", to) + "]}");
  }

  const std::string nothing = "where = 'id < 0'";
  Sandbox box;
};

}  // namespace

TEST_CASE_METHOD(FilledIndex, "a rule that would empty its index is held", "[mysql-8.4]") {
  set_rule(nothing);
  const auto run = box.catch_up();
  CHECK(run.exited(3));
  CHECK(run.mentions("all of its 100 documents"));
  CHECK(box.run({"status"}).mentions("--force"));
  CHECK(box.run({"verify", "--repair"}).exited(3));
  CHECK(box.run({"backfill"}).exited(3));
  REQUIRE(count() == 100);

  SECTION("until it is corrected") {
    set_rule("");
    CHECK(box.catch_up().ok());
    CHECK(box.in_sync());
  }
  SECTION("until it is forced") {
    CHECK(box.run({"verify", "--repair", "--force"}).ok());
    CHECK(count() == 0);
    CHECK(box.catch_up().ok());
  }
  SECTION("also against a reconcile that the source calls for") {
    box.sql("SET sql_log_bin = 0; DELETE FROM t WHERE id = 1; SET sql_log_bin = 1; ALTER TABLE t DROP note");
    CHECK(box.catch_up().exited(3));
    CHECK(count() == 99);
  }
  SECTION("but not against a TRUNCATE") {
    box.sql("TRUNCATE t");
    CHECK(box.catch_up().ok());
    CHECK(count() == 0);
  }
}

TEST_CASE_METHOD(FilledIndex, "max_delete_percent holds a pass above that share", "[mysql-8.4]") {
  set_rule("max_delete_percent = 50\nwhere = 'id < 50'");
  CHECK(box.catch_up().mentions("51 of its 100 documents"));
  CHECK(count() == 100);
  set_rule("max_delete_percent = 51\nwhere = 'id < 50'");
  CHECK(box.catch_up().ok());
  CHECK(count() == 49);
  box.sql("TRUNCATE t");
  CHECK(box.catch_up().ok());
  CHECK(count() == 0);
}

TEST_CASE_METHOD(FilledIndex, "a reindex that would empty an index is held, and so is going back", "[mysql-8.4]") {
  set_rule(nothing);
  const auto held = box.run({"reindex", box.index()});
  CHECK(held.exited(3));
  CHECK(held.mentions("--force"));
  CHECK(count() == 100);
  CHECK(box.run({"reindex", box.index(), "--force"}).ok());
  CHECK(count() == 0);

  move_alias("-000002", "-000001");
  CHECK(box.catch_up().exited(3));
  CHECK(count() == 100);
}

TEST_CASE_METHOD(FilledIndex, "an aborted reindex under an edited rule leaves the live index right", "[mysql-8.4]") {
  box.sql("UPDATE t SET qty = -1 WHERE id < 10; DELETE FROM t WHERE id = 50");
  set_rule("max_delete_percent = 10\nwhere = 'id < 5'\nexclude = ['note']");
  REQUIRE(box.run({"reindex", box.index()}).exited(3));
  set_rule("");
  CHECK(box.run({"reindex", box.index(), "--abort"}).ok());
  CHECK(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE_METHOD(FilledIndex, "an old copy of the state notices that other rules have written since", "[mysql-8.4]") {
  const auto old_state = box.checkpoint();
  set_rule("exclude = ['note']");
  REQUIRE(box.catch_up().ok());
  set_rule("");
  write_file(box.folder / "state/checkpoint.json", old_state);
  CHECK(box.catch_up().mentions("written under other rules"));
  CHECK(box.in_sync());
  CHECK_FALSE(box.catch_up().mentions("queued"));
}

TEST_CASE("a dropped shard stops the sweep only for ids that may be its own", "[mysql-8.4]") {
  const Sandbox box;
  const auto rule = "[[rule]]\ntable_pattern = 's[0-9]+'\nindex = '" + box.index() + "'\n";
  const bool has_prefix = GENERATE(true, false);
  box.begin(
      "CREATE TABLE s1 (id INT PRIMARY KEY); CREATE TABLE s12 LIKE s1; INSERT INTO s1 VALUES (7);"
      "INSERT INTO s12 VALUES (8)",
      {.rules = rule + (has_prefix ? "id_prefix = '{table}'" : "")});
  box.sql("DROP TABLE s1; TRUNCATE s12");
  const auto run = box.catch_up();
  CHECK(run.exited(3));
  CHECK(run.mentions("may remain").holds == !has_prefix);
  CHECK(box.search.count(box.index()) == (has_prefix ? 1 : 2));
}

TEST_CASE_METHOD(FilledIndex, "verify finds a stray document that has a routing", "[mysql-8.4]") {
  box.search.call("PUT", '/' + box.index() + "/_doc/999?routing=elsewhere", R"({"id":999})");
  CHECK(box.run({"verify"}).exited(3));
  CHECK(box.run({"verify", "--repair"}).ok());
  CHECK(box.in_sync());
}

}  // namespace tailrace::test
