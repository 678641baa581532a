// Settings of a server or of its clients under which the binlog says less than it seems to.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

constexpr auto kSizes = "CREATE TABLE t (id INT PRIMARY KEY, width INT, height INT); INSERT INTO t VALUES (1, 100, 1);";

bool comes_to_run(const Sandbox& box, const std::string& statement) {
  const auto query =
      fmt::format("SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE '{}%'", statement);
  return static_cast<bool>(eventually([&] { return !box.sql(query).empty(); }));
}

}  // namespace

TEST_CASE("an ALTER in two phases counts once it is committed, also across a restart", "[mariadb]") {
  const Sandbox box;
  box.begin(kSizes + std::string{"INSERT INTO t VALUES (2, 100, 2)"});
  const std::string alter =
      "SET binlog_alter_two_phase = ON; ALTER TABLE t CHANGE width height INT, CHANGE height width INT";
  CHECK_THROWS(box.sql(alter + ", ADD UNIQUE (height)"));
  REQUIRE(box.catch_up().ok());
  box.sql("INSERT INTO t (id, width, height) VALUES (3, 300, 3)");
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());

  const auto between = box.mysql().position();
  box.sql(alter);
  const auto file = between.substr(0, between.find(':'));
  const auto events = box.sql(fmt::format("SHOW BINLOG EVENTS IN '{}' FROM {}", file, between.substr(file.size() + 1)));
  const auto started = std::ranges::find_if(
      events, [&](const auto& event) { return event.at(5).starts_with("use `" + box.database + "`; ALTER TABLE"); });
  REQUIRE(started != events.end());
  REQUIRE(box.run({"sync", "--until", file + ":" + started->at(4)}).ok());
  REQUIRE(box.catch_up().ok());
  // Only now, or the reconcile after the ALTER would mend a row that was read by a wrong definition.
  box.sql("INSERT INTO t (id, width, height) VALUES (4, 400, 4)");
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE("a binlog filter is warned of, though it lets the table through", "[mysql-8.4][mariadb][slow]") {
  const Sandbox box(own_mysql({"--binlog-ignore-db=mysql"}));
  box.sql(kSizes);
  box.configure();
  for (const Outcome& outcome : {box.run({"check"}), box.catch_up()}) {
    CHECK(outcome.ok());
    CHECK(outcome.mentions("binlog-ignore-db=mysql"));
  }
}

TEST_CASE("a server that ignores the case of names is followed, or the name to write is given", "[mariadb][slow]") {
  const Sandbox box(own_mysql({"--lower-case-table-names=1"}));
  box.sql(
      "SET NAMES utf8mb4; CREATE TABLE Maße (id INT PRIMARY KEY); CREATE TABLE ÄPFEL (id INT PRIMARY KEY, width INT, "
      "height INT)");
  const auto rule = fmt::format("[[rule]]\ntable = 'äpfel'\nindex = '{}'\n", box.index("äpfel"));
  box.configure({.rules = rule + "[[rule.embed]]\nfield = 'size'\ntable = 'Maße'\non = { id = 'id' }\n"});
  CHECK(box.run({"check"}).refused(box.database + ".maße"));
  CHECK(box.catch_up().refused(box.database + ".maße"));

  box.configure({.rules = rule});
  REQUIRE(box.catch_up().ok());
  box.sql(
      "SET NAMES utf8mb4; ALTER TABLE ÄPFEL MODIFY height INT AFTER id; INSERT INTO Äpfel (id, width, height) VALUES "
      "(1, 100, 1)");
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync("äpfel"));
}

TEST_CASE("a read does not wait for an open transaction that set gtid_next", "[mysql][slow]") {
  const Sandbox box(own_mysql(gtid_flags()));
  box.sql(kItems + add_items(12'000));
  box.configure();
  auto open = box.sql_in_background("SET gtid_next = 'aaaaaaaa-0000-0000-0000-000000000000:1'; BEGIN; DO SLEEP(600)");
  REQUIRE(comes_to_run(box, "DO SLEEP"));
  auto load = box.sql_in_background(shuffle_items(1, 300));
  auto service = box.start();
  REQUIRE(load.wait().ok());
  CHECK(box.converges(service));
  CHECK(open.running());
}

TEST_CASE("a read waits for a slow commit beside a transaction that is only open", "[mysql-8.4][slow]") {
  const Sandbox box(own_mysql(gtid_flags()));
  box.sql(kSizes);
  box.configure();
  const std::string own_gtid = "SET gtid_next = 'aaaaaaaa-0000-0000-0000-000000000000:";
  auto open = box.sql_in_background(own_gtid + "1'; BEGIN; INSERT INTO t VALUES (9, 9, 9); DO SLEEP(600)");
  REQUIRE(comes_to_run(box, "DO SLEEP"));

  // This commit is in the binlog at once, and visible only when the wait for a replica has timed out.
  box.sql(
      "INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so';"
      "SET GLOBAL rpl_semi_sync_source_timeout = 5000, GLOBAL rpl_semi_sync_source_enabled = ON");
  const auto before = box.mysql().position();
  auto committing = box.sql_in_background(own_gtid + "2'; INSERT INTO t VALUES (2, 200, 2)");
  REQUIRE(eventually([&] { return box.mysql().position() != before; }));
  const auto outcome = box.catch_up();
  CHECK(outcome.ok());
  CHECK_FALSE(outcome.mentions("does not let queries see"));
  REQUIRE(committing.wait().ok());
  CHECK(box.in_sync());
  CHECK(open.running());
}

TEST_CASE("reads go on beside a prepared XA transaction, and see its commit", "[mariadb][alone]") {
  const Sandbox box;
  const auto xid = fmt::format("'{}', 'branch', 7", box.database);
  box.sql(kSizes + fmt::format("XA START {0}; UPDATE t SET width = 5; XA END {0}; XA PREPARE {0}", xid));
  box.configure();
  auto service = box.start();
  CHECK(box.converges(service));
  box.sql("INSERT INTO t VALUES (2, 200, 2); XA COMMIT " + xid);
  CHECK(box.converges(service));
}

}  // namespace tailrace::test
