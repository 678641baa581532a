// Tables that are read on a replica.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/proxies.hpp"
#include "test/harness/replication.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

std::string reading_on(const Sandbox& box, uint16_t port) {
  return fmt::format("read_url = '{}://127.0.0.1:{}'\n", box.source->scheme(), port);
}

// Its documents are never made from the stream alone.
std::string rule_that_reads(const Sandbox& box) { return box.rule("t", "where_sql = 't.id > 0'"); }

}  // namespace

TEST_CASE("reads wait for a replica, and refuse one that lacks rows", "[mysql-8.4][mariadb][slow]") {
  const Sandbox box{own_mysql(gtid_flags())};
  const auto replica = own_mysql(gtid_flags());
  replicate(box, *replica);
  box.sql(kItems + add_items(50) + "CREATE TABLE noise (n INT);");
  const auto is_applied = [&] { return replica->executed_gtids() == box.mysql().executed_gtids(); };
  REQUIRE(eventually(is_applied));
  TcpProxy balancer(replica->port());
  box.configure({.rules = rule_that_reads(box), .source = reading_on(box, balancer.port())});
  const auto read_before = box.rows_read();
  REQUIRE(box.catch_up().ok());
  CHECK(box.rows_read() == read_before);
  CHECK(box.run({"check"}).mentions("is a replica of the source"));

  auto service = box.start();
  box.sql(add_items(1, 50));
  REQUIRE(box.converges(service));

  // Writes to other tables hold up no read.
  replica->sql("STOP REPLICA");
  box.sql("INSERT INTO noise VALUES (1)");
  CHECK(box.run({"verify"}).ok());

  box.sql(
      "DELETE FROM t WHERE id < 5; ALTER TABLE t ADD extra INT DEFAULT 7;"
      "INSERT INTO t (id) VALUES (100)");
  CHECK(service.logs("lags behind"));
  CHECK(box.run({"status"}).mentions("lags behind"));
  replica->sql("START REPLICA");
  CHECK(box.converges(service));

  // The address now leads to a server with the same tables and no rows.
  const auto stranger = shared_source();
  stranger->create(box.database);
  stranger->sql(kItems, box.database);
  balancer.retarget(stranger->port());
  balancer.cut();
  box.sql("UPDATE t SET qty = 1");
  CHECK(service.logs("is not a replica of the source"));
  stranger->drop(box.database);
  balancer.retarget(replica->port());
  CHECK(box.converges(service));
  CHECK(service.stop().ok());

  replica->sql("CREATE DATABASE errant");
  CHECK(box.run({"check"}).mentions("has transactions that the source lacks"));
  const auto filter = replica->is_mariadb() ? "SET GLOBAL replicate_wild_ignore_table = '{}.t%'"
                                            : "CHANGE REPLICATION FILTER REPLICATE_WILD_IGNORE_TABLE = ('{}.t%')";
  replica->sql("STOP REPLICA;" + fmt::format(fmt::runtime(filter), box.database) + "; START REPLICA");
  CHECK(box.run({"check"}).refused("replicate_wild_ignore_table"));
  CHECK(box.run({"verify", "--repair"}).refused("replicate_wild_ignore_table"));
  replica->sql("DROP TABLE t", box.database);
  CHECK(box.run({"verify", "--repair"}).refused("lacks the table"));
  CHECK(box.in_sync());

  box.configure({.rules = rule_that_reads(box), .source = reading_on(box, box.source->port())});
  CHECK(box.run({"verify"}).ok());
}

TEST_CASE("read_url is refused for a source with no GTIDs", "[mysql-8.4]") {
  const Sandbox box;
  box.sql(kItems);
  box.configure({.source = reading_on(box, box.source->port())});
  for (const char* command : {"sync", "check", "plan"}) CHECK(box.run({command}).refused("needs GTIDs"));
}

TEST_CASE("reads wait for a standby, and refuse one that was promoted", "[postgresql][slow]") {
  const auto [mode, installed] =
      GENERATE(table<std::string, std::string>({{"notify", "triggers"}, {"logical", "slot"}}));
  const auto standby = std::make_shared<Postgres>("postgresql", Arguments{});
  const Sandbox box{std::make_shared<Postgres>("postgresql", Arguments{})};
  box.sql(kItems + add_items(50));
  box.configure({.source = reading_on(box, standby->port()) + "mode = '" + mode + "'"});
  REQUIRE(box.run({installed, "install"}).ok());
  standby->create(box.database);
  CHECK(box.run({"check"}).refused("another system identifier"));

  const fs::path data = standby->sql("SHOW data_directory", "postgres").at(0).at(0);
  standby->crash();
  fs::remove_all(data);
  output_of({standby->program("pg_basebackup"), "--no-sync", "--checkpoint=fast", "--write-recovery-conf", "--pgdata",
             data, "--dbname", box.source->client("postgres").back()});
  standby->start();
  box.configure({.rules = rule_that_reads(box), .source = reading_on(box, standby->port()) + "mode = '" + mode + "'"});
  auto service = box.start();
  REQUIRE(box.converges(service));

  standby->sql("SELECT pg_wal_replay_pause()", "postgres");
  box.sql("SET synchronous_commit = off; UPDATE t SET qty = 1");
  CHECK(service.logs("its replay is paused"));
  box.sql("ALTER TABLE t ADD extra INT DEFAULT 7");
  standby->sql("SELECT pg_wal_replay_resume()", "postgres");
  CHECK(box.converges(service));

  const auto before = box.expected();
  standby->sql("SELECT pg_promote(); DELETE FROM t", box.database);
  box.sql("UPDATE t SET qty = 2");
  CHECK(service.logs("may have been promoted"));
  CHECK(box.holds(before));
}

}  // namespace tailrace::test
