// Faults on tailrace's own side: kills, the disk, a second process, and memory.
#include <fmt/core.h>

#include <random>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {

TEST_CASE("SIGKILL at any moment of a backfill or the stream loses nothing", "[mysql][mariadb][slow]") {
  const Sandbox box;
  box.sql(kItems + add_items(10'000));
  box.configure({.source = "max_rows_per_second = 5000"});
  auto load = box.sql_in_background(shuffle_items(1, 1200, 10'000));
  std::mt19937 random(1);
  while (load.running()) {
    auto service = box.start();
    std::this_thread::sleep_for(1ms * (random() % 1500));
    REQUIRE(service.kill());
  }
  REQUIRE(load.wait().ok());
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
  CHECK(conforms(box.checkpoint(), "checkpoint"));
}

TEST_CASE("a write that the disk cuts short leaves the old checkpoint", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + add_items(5), {.top = "give_up_after = '2s'"});
  const auto before = box.checkpoint();
  box.sql(shuffle_items(1, 20));
  // A limit on the size of files stands in for a full disk: writes stop halfway, with an error.
  const Launch full_disk{
      .prefix = {"env", "--ignore-signal=XFSZ", "prlimit", fmt::format("--fsize={}", before.size() / 2)}};
  CHECK(box.run({"sync", "--until", "end"}, full_disk).status != 0);
  CHECK(box.checkpoint() == before);
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE("a second sync on one state folder is refused", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems);
  auto service = box.start();
  box.sql(add_items(1));
  REQUIRE(box.converges(service));
  CHECK(box.run({"sync"}).refused("state"));
  CHECK(box.run({"verify", "--sink", box.search.url()}).ok());
  CHECK(box.run({"verify", "--sink", "http://127.0.0.1:1"}).refused("and not"));
  box.sql(add_items(1, 1));
  CHECK(box.converges(service));
}

// On a server of its own, so that the other tests need not read past this transaction.
TEST_CASE("memory stays bounded in a transaction, a dump and a table larger than it", "[mysql-8.4][slow]") {
  constexpr int kRows = 20'000;
  const Sandbox box(own_mysql());
  box.sql("CREATE TABLE t (id INT PRIMARY KEY, filler TEXT)");
  box.configure();
  const auto from = box.mysql().position();
  box.sql(
      fmt::format("SET binlog_transaction_compression = ON; INSERT INTO t SELECT n, REPEAT('x', 8000) FROM {};"
                  "SET binlog_transaction_compression = OFF; UPDATE t SET filler = REPEAT('y', 8000)",
                  sequence(kRows)));

  const auto out = box.folder / "out";
  const Launch measured{.output = out, .prefix = {"time", "--format=%M", "--output=peak"}};
  for (const auto& [path, changes] :
       {std::pair{Arguments{"sync", "--from", from, "--until", "end"}, 2 * kRows},
        std::pair{Arguments{"backfill", "--dump", box.dump()}, kRows}, std::pair{Arguments{"backfill"}, kRows}}) {
    CAPTURE(path);
    REQUIRE(box.run(path + Arguments{"--dry-run"}, measured).ok());
    CHECK(std::stoi(output_of({"wc", "-l", out})) == 2 * changes);
    // A sanitizer's own memory would be counted too.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    CHECK(std::stoi(read_file(box.folder / "peak")) < 128 * 1024);
#endif
  }
}

}  // namespace tailrace::test
