// Dumps that look whole and are not.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {

TEST_CASE("rows that were written before an old mysqldump read its GTID set are not lost", "[mysql][slow]") {
  const Sandbox box(own_mysql(gtid_flags()));
  box.sql(kItems + add_items(5));
  box.configure();
  const auto rows =
      output_of(box.mysql().tool("mysqldump") +
                Arguments{"--set-gtid-purged=OFF", "--skip-comments", "--default-character-set=utf8mb4", box.database});
  box.sql(add_items(5, 5) + "DELETE FROM t WHERE id = 1");
  write_file(box.folder / "dump.sql",
             fmt::format("-- MySQL dump 10.13  Distrib 8.0.31, for Linux (x86_64)\nSET @@GLOBAL.GTID_PURGED='{}';\n{}"
                         "-- Dump completed\n",
                         box.mysql().executed_gtids(), rows));
  const auto imported = box.run({"backfill", "--dump", "dump.sql"});
  REQUIRE(imported.ok());
  CHECK(imported.mentions("only a GTID set"));
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE("a dump that leaves out character sets is made good, and misleads no later change", "[mysql][mariadb]") {
  const Sandbox box;
  box.sql(
      "SET NAMES utf8mb4; CREATE TABLE t (id INT PRIMARY KEY, old TEXT, new TEXT CHARSET utf8mb4) CHARSET latin1;"
      "INSERT INTO t VALUES (1, 'café', 'tea 😀')");
  box.configure();
  const auto flags = GENERATE(Arguments{"--compatible=ansi"}, Arguments{"--skip-create-options"},
                              Arguments{"--skip-set-charset", "--default-character-set=utf8"});
  CAPTURE(flags);
  REQUIRE(box.run({"backfill", "--dump", box.dump("dump.sql", flags)}).ok());
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
  box.sql("SET NAMES utf8mb4; INSERT INTO t VALUES (2, 'Ã© and é', '😀')");
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
}

// A sanitizer cannot start under a limit on address space.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_CASE("a row of a dump that does not fit in memory is refused with its line", "[mysql-8.4]") {
  const Sandbox box;
  box.configure();
  write_file(box.folder / "head.sql", "CREATE TABLE t (id INT PRIMARY KEY, v LONGTEXT);\nINSERT INTO t VALUES (1, '");
  const auto outcome =
      box.run({"backfill", "--dry-run", "--dump", "-"},
              {.prefix = {"bash", "-c", "ulimit -v 1500000; cat head.sql /dev/zero | \"$@\"", "bash"}});
  CHECK(outcome.refused("standard input:2: a row does not fit"));
  CHECK(outcome.mentions("--ignore-table"));
}
#endif

}  // namespace tailrace::test
