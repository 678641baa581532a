// Faults of the source and of the way to it.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/replication.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

// Lets the replica apply all that the primary has, and then ends replication.
void detach(const Mysql& primary, const Mysql& replica) {
  const auto* wait = replica.is_mariadb() ? "MASTER_GTID_WAIT" : "WAIT_FOR_EXECUTED_GTID_SET";
  REQUIRE(replica.sql(fmt::format("SELECT {}('{}', 120)", wait, primary.executed_gtids())) == Table{{"0"}});
  replica.sql(replica.kind() == "mysql-5.7" ? "STOP SLAVE" : "STOP REPLICA");
}

}  // namespace

TEST_CASE("a connection that is cut again and again loses nothing", "[mysql][mariadb]") {
  const Sandbox box;
  TcpProxy link(box.source->port());
  box.begin(kItems, {.source_url = box.source_url(link.port())});
  auto service = box.start();
  auto load = box.sql_in_background(shuffle_items(1, 300) + add_items(5000, 1000) + shuffle_items(2, 300));
  for (; load.running(); std::this_thread::sleep_for(400ms)) link.cut();
  REQUIRE(load.wait().ok());
  CHECK(box.converges(service));
  CHECK(service.stop().ok());
}

TEST_CASE("a silent connection is noticed and replaced", "[mysql-8.4][slow]") {
  const Sandbox box;
  TcpProxy link(box.source->port());
  box.begin(kItems, {.source_url = box.source_url(link.port())});
  auto service = box.start();
  box.sql(add_items(1));
  REQUIRE(box.converges(service));
  link.silence();
  box.sql(add_items(1, 1));
  CHECK(box.converges(service));
}

TEST_CASE("being dropped while stalled on the sink loses nothing", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  HttpProxy sink(box.search.url());
  box.begin(kItems, {.sink_url = sink.url()});
  sink.on_bulk([](const HttpRequest&) { return refusal(429, "es_rejected_execution_exception"); });
  auto service = box.start();
  box.sql(add_items(5000));
  REQUIRE(eventually([&] { return sink.handled() > 0; }));
  const auto dumps =
      box.sql("SELECT id FROM information_schema.processlist WHERE user = DATABASE() AND command LIKE 'Binlog%'");
  REQUIRE(dumps.size() == 1);
  box.sql("KILL " + dumps[0][0] + "; DELETE FROM t WHERE id % 2 = 0");
  sink.heal();
  CHECK(box.converges(service));
}

TEST_CASE("a duplicate server id is reported and loses nothing", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  const Sandbox rival;
  const Settings same_id{.source = fmt::format("server_id = {}", std::stoul(box.database.substr(5), nullptr, 16))};
  box.begin(kItems, same_id);
  auto service = box.start();
  box.sql(add_items(5));
  REQUIRE(box.converges(service));

  rival.sql(kItems);
  rival.configure(same_id);
  {
    const auto intruder = rival.start();
    CHECK(service.logs("server_id"));
  }
  static_cast<void>(service.stop());
  box.sql(add_items(5, 5));
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE("the source crashes with an XA transaction prepared", "[mysql-8-up][mariadb][slow]") {
  const Sandbox box(own_mysql({"--innodb-flush-log-at-trx-commit=1", "--sync-binlog=1"}));
  box.begin(kItems + add_items(5));
  const auto before = box.expected();
  {
    auto service = box.start();
    for (const auto* work : {"'kept'; UPDATE t SET qty = 99 WHERE id = 1; XA END 'kept'; XA PREPARE 'kept'",
                             "'undone'; DELETE FROM t WHERE id = 2; XA END 'undone'; XA PREPARE 'undone'"}) {
      box.sql(std::string("XA START ") + work);
    }
    box.source->crash();
    box.source->start();
    box.sql(add_items(5, 5));
    REQUIRE(box.comes_to_hold(service, before + box.expected("t", "id > 5")));
    CHECK(service.stop().ok());
  }
  CHECK(conforms(box.checkpoint(), "checkpoint"));
  box.sql("XA COMMIT 'kept'; XA ROLLBACK 'undone'");
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE("failover by GTID needs no second read, and one that lost transactions heals", "[mysql][mariadb][slow]") {
  const auto primary = own_mysql(gtid_flags());
  const auto replica = own_mysql(gtid_flags());
  Sandbox box(primary);
  // Unlike files and offsets on the two make a resume by position fail.
  replica->sql("FLUSH BINARY LOGS; FLUSH BINARY LOGS");
  replicate(box, *replica);
  TcpProxy link(primary->port());
  box.begin(kItems, {.source_url = box.source_url(link.port())});
  auto service = box.start();
  const auto fail_over = [&](const std::shared_ptr<Mysql>& next) {
    box.source = next;
    link.retarget(next->port());
    link.cut();
  };

  box.sql(shuffle_items(1, 100) + "/*!80400 SET gtid_next = 'AUTOMATIC:batch' */; /*M! SET gtid_domain_id = 4 */;" +
          add_items(3, 1000));
  REQUIRE(box.converges(service));
  link.retarget(0);
  link.cut();
  box.sql(shuffle_items(2, 100));
  detach(*primary, *replica);
  replica->sql(add_items(3, 2000), box.database);
  const auto want = replica->documents(box.database, "t", "TRUE");
  const auto read_before = replica->rows_read(box.database);
  fail_over(replica);
  REQUIRE(box.comes_to_hold(service, want));
  CHECK(box.rows_read() == read_before);

  // The old primary never had the last three rows.
  fail_over(primary);
  CHECK(box.converges(service));
  CHECK(service.stop().ok());
  CHECK(conforms(box.checkpoint(), "checkpoint"));

  const auto applied = primary->executed_gtids();
  box.sql(add_items(1, 3000));
  const auto resumed = box.catch_up({"--dry-run", "--from", "gtid:" + applied});
  CHECK(resumed.ok());
  CHECK(same_documents(box.expected("t", "id > 3000"), apply_bulk(resumed.out)));
}

TEST_CASE("the reader follows a switchover, and half a transaction does not outlast a failover", "[mariadb][slow]") {
  const auto primary = own_mysql(gtid_flags());
  const auto replica = own_mysql(gtid_flags());
  Sandbox box(primary);
  replicate(box, *replica);
  TcpProxy link(primary->port());
  HttpProxy sink(box.search.url());
  box.begin("CREATE TABLE t (id INT PRIMARY KEY, qty INT, note TEXT);" + add_items(5),
            {.source_url = box.source_url(link.port()), .sink_url = sink.url(), .sink = "max_batch_bytes = 500000"});
  auto service = box.start();
  const std::string read_by_key = "SET binlog_row_image = MINIMAL; UPDATE t SET qty = qty + 1";
  box.sql(read_by_key);
  REQUIRE(box.converges(service));
  detach(*primary, *replica);

  SECTION("the old server still answers the reader's connection") {
    link.retarget(replica->port());
    const auto streams =
        fmt::format("SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%' AND user = '{}'",
                    box.database);
    for (const auto& row : primary->sql(streams)) primary->sql("KILL " + row.at(0));
    box.source = replica;
    box.sql(read_by_key);
    CHECK(box.converges(service));
  }
  SECTION("the new server never had the transaction") {
    sink.on_bulk([](const HttpRequest&) { return refusal(503, "unavailable_shards_exception"); });
    const int sent_before = sink.handled();
    box.sql(fmt::format("INSERT INTO t SELECT 100 + n, 0, REPEAT('x', 8000) FROM {}", sequence(10'000)));
    REQUIRE(eventually([&] { return sink.handled() > sent_before; }));
    link.retarget(replica->port());
    link.cut();
    sink.heal();
    box.source = replica;
    box.sql(add_items(1, 50));
    CHECK(box.converges(service));
  }
}

TEST_CASE("another server at the same address is not resumed by file and offset", "[mysql-8.4][slow]") {
  Sandbox box(own_mysql());
  TcpProxy link(box.source->port());
  box.begin(kItems + add_items(5), {.source_url = box.source_url(link.port())});

  // Its log has the same names, and an event ends at the very offset of the checkpoint.
  box.source = own_mysql();
  box.source->create(box.database);
  box.sql(kItems + add_items(5, 10) + add_items(5, 20));
  link.retarget(box.source->port());
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE("the log's settings change, and it is purged and reset", "[mysql][mariadb][slow]") {
  const Sandbox box(own_mysql());
  box.begin(kItems + add_items(50));
  unsigned seed = 0;
  for (const std::string setting :
       {"SET GLOBAL binlog_checksum = NONE", "/*!80001 SET GLOBAL binlog_row_metadata = FULL */",
        "/*M! SET GLOBAL binlog_row_metadata = FULL, log_bin_compress = ON, log_bin_compress_min_len = 10 */",
        "SET GLOBAL binlog_checksum = CRC32"}) {
    box.sql(setting);
    box.sql(shuffle_items(++seed, 40) + "UPDATE t SET note = REPEAT('compressible ', 10) WHERE id % 7 = 0");
  }
  const auto read_before = box.rows_read();
  REQUIRE(box.catch_up().ok());
  CHECK(box.rows_read() == read_before);
  CHECK(box.in_sync());

  const auto old_file = split(box.mysql().position(), ':').at(0);
  box.sql(shuffle_items(++seed, 40) + "FLUSH BINARY LOGS");
  // MariaDB keeps a file until its transactions are on disk.
  REQUIRE(eventually([&] {
    box.sql(fmt::format("PURGE BINARY LOGS TO '{}'", split(box.mysql().position(), ':').at(0)));
    return box.sql("SHOW BINARY LOGS").at(0).at(0) > old_file;
  }));
  const auto healed = box.catch_up();
  CHECK(healed.ok());
  CHECK(healed.mentions("purged"));
  CHECK(box.in_sync());

  const bool renamed = box.source->kind() >= "mysql-8.4";
  const auto* reset = renamed ? "RESET BINARY LOGS AND GTIDS;" : "RESET MASTER;";
  box.sql(shuffle_items(++seed, 40) + reset + add_items(5, 500));
  CHECK(box.catch_up().ok());
  CHECK(box.in_sync());

  // Once more under the running service. MariaDB refuses that while a replica reads.
  if (box.source->kind() != "mariadb") {
    auto service = box.start();
    box.sql(shuffle_items(++seed, 40));
    REQUIRE(box.converges(service));
    box.sql(reset + add_items(5, 600));
    CHECK(box.converges(service));
  }

  box.sql("SET GLOBAL binlog_format = MIXED");
  CHECK(box.catch_up().refused("binlog_format"));
}

}  // namespace tailrace::test
