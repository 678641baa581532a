// Reading tables beside the stream: backfill, its two races, verify, and what must never be deleted.
#include <fmt/core.h>

#include <atomic>

#include "test/catch.hpp"
#include "test/harness/proxies.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

// For holding back a query's reply. The binlog, which carries the rows of other tests too, does not have it.
std::string own_text(const Sandbox& box) { return "only in " + box.database; }

// The update is logged with no whole row, so tailrace has to read it, and the event arrives a second before it can.
void check_event_before_commit(const Arguments& flags) {
  const Sandbox box(own_mysql(flags));
  box.begin(kItems + add_items(3));
  auto service = box.start();
  box.sql(add_items(1, 3));
  REQUIRE(box.converges(service));
  box.sql(box.mysql().is_mariadb() ? "SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC, GLOBAL "
                                     "rpl_semi_sync_master_timeout = 1000, GLOBAL rpl_semi_sync_master_enabled = ON"
                                   : "SET GLOBAL sync_binlog = 0, GLOBAL binlog_group_commit_sync_delay = 1000000");
  box.sql(
      "SET binlog_row_image = MINIMAL; BEGIN; UPDATE t SET qty = 50 WHERE id = 1; INSERT INTO t (id) VALUES (9); "
      "COMMIT");
  CHECK(box.converges(service));
  CHECK(service.stop().ok());

  // The same at the first start: the position is past a commit that the backfill cannot see yet.
  fs::remove_all(box.folder / "state");
  box.search.remove(box.database + '*');
  box.sql("/*M! SET GLOBAL rpl_semi_sync_master_enabled = OFF, GLOBAL rpl_semi_sync_master_enabled = ON */");
  const auto before = box.mysql().position();
  auto writer = box.sql_in_background("UPDATE t SET qty = 60 WHERE id = 2");
  REQUIRE(eventually([&] { return box.mysql().position() != before; }));
  REQUIRE(box.catch_up().ok());
  REQUIRE(writer.wait().ok());
  CHECK(box.in_sync());
}

Json verify_report(const Sandbox& box, int status) {
  const auto outcome = box.run({"verify", "--json"});
  CHECK(outcome.exited(status));
  return Json::parse(outcome.out)["indices"][box.index()];
}

}  // namespace

TEST_CASE("an event arrives before its commit is readable", "[mysql][mariadb][slow]") { check_event_before_commit({}); }

TEST_CASE("an event arrives before its commit is readable, with GTIDs", "[mysql][slow]") {
  check_event_before_commit(gtid_flags());
}

TEST_CASE("a read that is older than the stream replaces nothing", "[mysql][mariadb]") {
  const Sandbox box;
  TcpProxy link(box.source->port());
  box.sql(kItems + add_items(4) + fmt::format("UPDATE t SET note = '{}' WHERE id = 1", own_text(box)));
  box.configure({.source_url = box.source_url(link.port()), .source = "tls = 'disabled'"});
  link.hold_reply_with(own_text(box));
  auto service = box.start();
  REQUIRE(eventually([&] { return link.is_holding(); }));

  box.sql(R"(UPDATE t SET note = 'newer' WHERE id = 1; DELETE FROM t WHERE id = 2; UPDATE t SET id = 30 WHERE id = 3;
             INSERT INTO t VALUES (5, 5, 'last'))");
  REQUIRE(box.comes_to_hold(service, box.expected("t", "id <> 4")));
  link.release();
  CHECK(box.converges(service));
  CHECK(service.stop().ok());
  CHECK(box.in_sync());
}

TEST_CASE("a backfill pages through any key", "[mysql][mariadb]") {
  const Sandbox box;
  box.sql(fmt::format(R"(
      CREATE TABLE t (kind ENUM('z', 'a'), word VARCHAR(20) COLLATE utf8mb4_unicode_ci, bytes VARBINARY(4),
                      big BIGINT UNSIGNED, PRIMARY KEY (kind, word DESC, bytes, big));
      INSERT INTO t SELECT 1 + n % 2, ELT(1 + n % 5, 'a', 'A', 'ä', 'b''', 'Z'), UNHEX(HEX(n % 3 * 127)), ~n FROM {})",
                      sequence(12'000)));
  box.configure();
  REQUIRE(box.run({"backfill"}).ok());
  CHECK(box.in_sync());
}

TEST_CASE("a rule added later reads only its own table", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + add_items(1000) + "CREATE TABLE u LIKE t; INSERT INTO u SELECT * FROM t LIMIT 5");
  box.configure({.rules = box.rule() + box.rule("u")});
  const auto read_before = box.rows_read();
  REQUIRE(box.catch_up().ok());
  CHECK(box.rows_read() - read_before < 100);
  CHECK(box.in_sync("u"));
}

TEST_CASE("a backfill of one index leaves the others to the next sync", "[mysql-8.4]") {
  const Sandbox box;
  box.sql(kItems + add_items(5) + "CREATE TABLE u LIKE t; INSERT INTO u SELECT * FROM t");
  box.configure({.rules = box.rule() + box.rule("u")});
  REQUIRE(box.run({"backfill", "--index", box.index("u")}).ok());
  CHECK(box.in_sync("u"));
  CHECK(box.holds({}));
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE("an XA transaction that was prepared while its table was blind arrives", "[mysql-8.4][mariadb][alone]") {
  const Sandbox box;
  box.begin(kItems);
  box.sql("CREATE TABLE ghost LIKE t; RENAME TABLE t TO retired, ghost TO t;" + add_items(2));
  box.sql("XA START 'blind'; UPDATE t SET qty = 77; XA END 'blind'; XA PREPARE 'blind'");
  const auto before_commit = box.catch_up();
  box.sql("XA COMMIT 'blind'");
  CHECK(before_commit.ok());
  CHECK(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE("a foreign key is followed where the server folds names", "[mariadb]") {
  const Sandbox box(own_mysql({"--lower-case-table-names=1"}));
  box.begin(kItems + add_items(5) + "CREATE TABLE Owner (id INT PRIMARY KEY); INSERT INTO Owner SELECT id FROM t");
  auto service = box.start();
  box.sql(
      "ALTER TABLE T ADD FOREIGN KEY (id) REFERENCES Owner (id) ON DELETE CASCADE;"
      "UPDATE t SET qty = 77");
  REQUIRE(box.converges(service));
  REQUIRE(box.run({"verify"}).ok());
  box.sql("DELETE FROM Owner WHERE id = 2");
  CHECK(box.converges(service));
}

TEST_CASE("a cascade reads only the rows it may have touched", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  box.begin(fmt::format(R"(
      CREATE TABLE owner (id INT PRIMARY KEY); INSERT INTO owner SELECT n FROM {};
      CREATE TABLE t (id INT PRIMARY KEY, owner INT, FOREIGN KEY (owner) REFERENCES owner (id) ON DELETE CASCADE);
      INSERT INTO t SELECT id, id FROM owner; ANALYZE TABLE t)",
                        sequence(3000)));
  box.sql("DELETE FROM owner WHERE id = 7");
  const auto read_before = box.rows_read();
  REQUIRE(box.catch_up().ok());
  CHECK(box.rows_read() - read_before < 100);
  CHECK(box.in_sync());
}

TEST_CASE("an index that vanished is made again with its mapping", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + add_items(20));
  auto service = box.start();
  for (const auto* change : {"UPDATE t SET qty = 5 WHERE id = 1", "DELETE FROM t WHERE id = 2"}) {
    box.search.remove(box.database + '*');
    box.sql(change);
    REQUIRE(box.converges(service));
    CHECK(box.search.indices(box.index()).at(0).starts_with(box.index() + "-0"));
  }
}

TEST_CASE("a type that the mapping cannot take asks for a reindex", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + add_items(2));
  box.sql("ALTER TABLE t MODIFY qty VARCHAR(9); UPDATE t SET qty = 'plenty' WHERE id = 1");
  const auto outcome = box.catch_up();
  CHECK(outcome.exited(3));
  CHECK(outcome.mentions("reindex"));
  CHECK(box.run({"reindex", box.index()}).ok());
  CHECK(box.in_sync());
}

TEST_CASE("verify counts drift, and repair mends it", "[mysql][mariadb]") {
  const Sandbox box;
  box.begin(kItems + add_items(100));
  CHECK(verify_report(box, 0)["checked"].integer() == 100);

  box.sql("SET sql_log_bin = 0; UPDATE t SET note = 'drifted' WHERE id = 1; DELETE FROM t WHERE id > 97;" +
          add_items(2, 200));
  const auto drifted = box.search.documents(box.index());
  const auto report = verify_report(box, 3);
  CHECK(report["missing"].integer() == 2);
  CHECK(report["extra"].integer() == 3);
  CHECK(report["different"].integer() == 1);
  CHECK_THAT(report["samples"].dump(), ContainsSubstring("note"));
  CHECK(box.holds(drifted));

  CHECK(box.run({"verify", "--repair"}).ok());
  CHECK(box.in_sync());
}

TEST_CASE("verify through the service raises no false alarm under writes", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  box.begin(kItems + add_items(500));
  auto service = box.start();
  box.sql(add_items(1, 500));
  REQUIRE(box.converges(service));
  auto load = box.sql_in_background(shuffle_items(1, 1000));
  do {
    REQUIRE(box.run({"verify"}).ok());
  } while (load.running());

  REQUIRE(box.converges(service));
  box.search.call("DELETE", '/' + box.index() + "/_doc/400");
  CHECK(box.run({"verify", "--repair"}).ok());
  CHECK(box.in_sync());
}

TEST_CASE("in report mode a truncate is reported and not repaired", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + add_items(5), {.source = "reconcile = 'report'"});
  const auto before = box.expected();
  box.sql("TRUNCATE t");
  const auto outcome = box.catch_up();
  CHECK(outcome.exited(3));
  CHECK(outcome.mentions("verify --repair"));
  CHECK(box.holds(before));
  CHECK(box.run({"verify", "--repair"}).ok());
  CHECK(box.in_sync());
}

TEST_CASE("nothing is deleted from an index that is not ours", "[mysql-8.4]") {
  const Sandbox box;
  box.search.call("PUT", '/' + box.index() + "/_doc/guest", R"({"note":"from another program"})");
  const auto guest = box.search.documents(box.index());
  box.begin(kItems + add_items(5));
  const auto before = box.expected() + guest;
  CHECK(box.holds(before));
  box.sql("TRUNCATE t");
  CHECK(box.catch_up().exited(3));
  CHECK(box.holds(before));
}

TEST_CASE("the documents of a dropped table stay", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  const auto second = fmt::format("[[rule]]\ntable = 'u'\nindex = '{}'\nid_prefix = 'u-'\n", box.index());
  box.begin(kItems + add_items(5) + "CREATE TABLE u LIKE t; INSERT INTO u SELECT * FROM t",
            {.rules = box.rule("t", "id_prefix = 't-'") + second});
  const auto kept = with_id_prefix(box.expected("u"), "u-");
  // The truncate starts a reconcile of the index that the two tables share.
  box.sql("DROP TABLE u; TRUNCATE t");
  CHECK(box.catch_up().exited(3));
  CHECK(box.holds(kept));
}

TEST_CASE("a read that fails or breaks off deletes nothing", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  std::atomic<bool> deleted = false;
  TcpProxy link(box.source->port());
  HttpProxy sink(box.search.url());
  box.begin(kItems + add_items(3000) + fmt::format("UPDATE t SET note = '{}' WHERE id = 2", own_text(box)),
            {.source_url = box.source_url(link.port()), .source = "tls = 'disabled'", .sink_url = sink.url()});
  sink.on_bulk([&](const HttpRequest& request) {
    if (contains(request.body, R"({"delete")")) deleted = true;
    return sink.forward(request);
  });

  link.hold_reply_with(own_text(box));
  auto repair = box.start({"verify", "--repair"});
  REQUIRE(eventually([&] { return link.is_holding(); }));
  link.cut();
  link.release();
  CHECK(repair.wait().ok());

  box.sql(fmt::format("REVOKE SELECT ON *.* FROM {0}; GRANT INSERT ON {0}.* TO {0}", box.database));
  CHECK(box.run({"verify", "--repair"}).refused("SELECT"));
  CHECK_FALSE(deleted);
  CHECK(box.in_sync());
}

}  // namespace tailrace::test
