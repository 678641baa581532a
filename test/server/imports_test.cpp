// Dumps by other tools than mysqldump, dumps in folders, and imports that are cut short.
#include <fmt/core.h>

#include <atomic>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

const fs::path kToolFixtures = TAILRACE_SOURCE_DIR "/test/data/dump/tools";

Outcome dry_import(const Sandbox& box, const std::string& path, const std::string& input = {}) {
  return box.run({"backfill", "--dry-run", "--dump", path}, {.input = input});
}

Verdict gives(const Outcome& import, const Documents& want) {
  return import.ok() ? same_documents(want, apply_bulk(import.out)) : import.ok();
}

void run_mydumper(const Sandbox& box, const Arguments& flags) {
  const std::string socket_option = box.mysql().tool("mysql").back();
  output_of(Arguments{"mydumper", "-u", "root", socket_option, "-B", box.database, "-o", box.folder / "export"} +
            flags);
}

Verdict leaves_no_job(const Sandbox& box) { return {contains(box.checkpoint(), R"("jobs":[])"), box.checkpoint()}; }

}  // namespace

TEST_CASE("exports of other tools give the rows that a server reads from them", "[mysql-8.4]") {
  const Sandbox box;
  // The pattern also matches the tables that stand in for a view.
  box.configure({.rules = fmt::format("[[rule]]\ntable_pattern = 't.*'\nindex = '{}'", box.index())});
  for (const std::string tool : {"phpmyadmin", "adminer", "heidisql", "dbeaver", "navicat", "sequel-ace"}) {
    CAPTURE(tool);
    const auto script = read_file(kToolFixtures / (tool + ".sql"));
    box.sql("DROP TABLE IF EXISTS t; DROP VIEW IF EXISTS t_view;\n" + script);
    const auto want = box.expected();
    REQUIRE(want.size() == 2);
    CHECK(gives(dry_import(box, kToolFixtures / (tool + ".sql")), want));
    CHECK(gives(dry_import(box, "-", script), want));
  }

  box.configure({.rules = box.rule("t", "database = 'shop'")});
  for (const std::string tool : {"shell", "mydumper"}) {
    CAPTURE(tool);
    fs::copy(kToolFixtures / tool, box.folder / tool);
    REQUIRE(box.run({"backfill", "--force", "--dump", tool}).ok());
    CHECK(box.in_sync());
    CHECK(contains(box.checkpoint(), R"("file":"binlog.000002","offset":873)"));
    CHECK(contains(box.checkpoint(), "c80aa9429562:1-8"));
  }
  output_of({"zstd", "-q", "--rm", box.folder / "shell/shop@t@0.tsv"});
  CHECK(gives(dry_import(box, "shell"), box.expected()));

  const auto edit = [&](const std::string& file, std::string_view from, std::string_view to) {
    write_file(box.folder / file, replace_all(read_file(box.folder / file), from, to));
  };
  edit("shell/@.json", R"("binlogFile")", R"("source": {"binlog": {"file": "newer.000007", "position": 4}}, "unused")");
  REQUIRE(box.run({"backfill", "--force", "--dump", "shell"}).ok());
  CHECK(contains(box.checkpoint(), R"("file":"newer.000007","offset":4)"));
  edit("shell/@.json", R"("consistent": true)", R"("consistent": false)");
  CHECK(dry_import(box, "shell").mentions("records no binlog position"));
  fs::remove(box.folder / "shell/shop@t@@1.tsv");
  CHECK(dry_import(box, "shell").refused("it has no shop@t@@1.tsv"));
  fs::remove(box.folder / "mydumper/mydumper_0.mydumper_1.00000.sql");
  CHECK(dry_import(box, "mydumper").mentions("1 of the 2 rows of shop.t"));
  edit("mydumper/metadata", "Finished", "");
  CHECK(dry_import(box, "mydumper").refused("is incomplete"));
  fs::create_directory(box.folder / "empty");
  CHECK(dry_import(box, "empty").refused("holds no dump"));
}

TEST_CASE("a table is refused for its key only if the whole dump gives it none", "[mysql-8.4]") {
  const Sandbox box;
  const std::string rows = "CREATE TABLE t (id INT, code CHAR(1) NOT NULL); INSERT INTO t VALUES (1, 'a'), (2, 'b');";
  const std::string keys = "ALTER TABLE t ADD PRIMARY KEY (id); CREATE UNIQUE INDEX u ON t (code);";
  box.sql(rows + keys);
  box.configure();
  write_file(box.folder / "late.sql", rows + keys);
  CHECK(gives(dry_import(box, "late.sql"), box.expected()));
  CHECK(dry_import(box, "-", rows).refused("has no primary key"));
  CHECK(box.run({"backfill", "--dump", "-"}, {.input = rows + keys, .prefix = {"env", "TMPDIR=absent"}})
            .refused("TMPDIR"));
  box.configure({.rules = box.rule("t", "id = 'code'")});
  CHECK(dry_import(box, "late.sql").mentions(R"("_id":"b")"));
}

TEST_CASE("a script reads other files only from its own folder", "[mysql-8.4]") {
  const Sandbox box;
  box.sql(kItems + "INSERT INTO t VALUES (1, 2, 'x')");
  box.configure();
  const fs::path folder = box.folder / "dump";
  fs::create_directories(folder / "rows");
  fs::create_directory(box.folder / "dump-other");
  for (const auto& file : {folder / "rows/t.dump", box.folder / "dump-other/t.dump"})
    write_file(file, "INSERT INTO t VALUES (1, 2, 'x');");
  fs::create_symlink("rows/t.dump", folder / "inside");
  fs::create_directory_symlink("../dump-other", folder / "outside");
  fs::create_symlink("loop", folder / "loop");
  write_file(folder / "back", "source main.sql");
  const auto import = [&](const std::string& line) {
    write_file(folder / "main.sql", kItems + "\n" + line);
    return dry_import(box, "dump/main.sql");
  };
  CHECK(gives(import("source rows/t.dump ;"), box.expected()));
  CHECK(gives(import("source inside"), box.expected()));
  for (const std::string& line : Arguments{"source ../dump-other/t.dump", "source outside/t.dump",
                                           "source " + (box.folder / "dump-other/t.dump").string(),
                                           "LOAD DATA INFILE 'outside/t.dump' INTO TABLE t;"})
    CHECK(import(line).refused("outside the dump's folder"));
  CHECK(import("source back").refused("main.sql:2: back:1: the dump reads the file main.sql, which is being read"));
  CHECK(import("source loop").refused("loop"));
  CHECK(import("source absent").refused("absent"));
  CHECK(dry_import(box, "-", kItems + "\nsource dump/inside").refused("a pipe has no folder"));
}

TEST_CASE("sync carries on from a folder by mydumper or mysqldump --tab", "[mysql-8.4][mariadb]") {
  // MySQL's shared server may not write files.
  const bool is_mariadb = source_under_test() == "mariadb";
  const Sandbox box{is_mariadb ? shared_source() : own_mysql({"--secure-file-priv="})};
  box.sql(R"(CREATE TABLE t (id INT PRIMARY KEY, words TEXT, bytes BLOB, bits BIT(10), doc JSON, at TIMESTAMP NULL,
                             kind ENUM('é', 'b'), spot POINT);
             INSERT INTO t VALUES (-1, '😀\t\n\r\\"N', 0x00ff0a095c, 522, '{"a":"é"}', NOW(), 'é', POINT(1, 2)),
                                  (0, 'NULL', '', 92, NULL, NULL, NULL, NULL);
             CREATE TABLE `t.other` (id INT); CREATE VIEW v AS SELECT id FROM t;)" +
          fmt::format("INSERT INTO t (id) SELECT n FROM {}; ANALYZE TABLE t", sequence(500)));
  box.configure();
  const fs::path folder = box.folder / "export";
  const auto import = [&](bool is_exact) {
    const auto dumped = box.expected();
    box.sql("DELETE FROM t ORDER BY id DESC LIMIT 1");
    auto imported = box.run({"backfill", "--dump", "export"});
    // MySQL converts a geometry too, which is a dead letter until the reconcile.
    REQUIRE(imported.exited(is_exact || is_mariadb ? 0 : 3));
    CHECK_FALSE(imported.mentions("no binlog position"));
    if (is_exact) CHECK(box.holds(dumped));
    REQUIRE(box.catch_up().ok());
    CHECK(box.in_sync());
    fs::remove_all(folder);
    fs::remove_all(box.folder / "state");
    box.search.remove(box.index());
    return imported;
  };
  // mydumper 0.10 reads no position from MySQL 8.4.
  if (is_mariadb) {
    run_mydumper(box, {"--rows", "100", "--compress"});
    CHECK_FALSE(import(true).mentions("queued"));
  }
  for (const bool converts : {false, true}) {
    CAPTURE(converts);
    fs::create_directory(folder);
    Arguments flags{"--single-transaction", is_mariadb ? "--master-data=2" : "--source-data=2", "--tab", folder};
    if (converts) flags.emplace_back("--default-character-set=utf8mb4");
    output_of(box.mysql().tool("mysqldump") + flags + Arguments{box.database}, {.output = folder / "position.sql"});
    output_of({"gzip", folder / "t.txt"});
    CHECK(import(!converts).mentions("whether it converted"));
  }
}

TEST_CASE("delimited rows that an editor may have changed are reconciled", "[mysql-8.4]") {
  const Sandbox box;
  const std::string table = "CREATE TABLE t (id INT PRIMARY KEY, note VARCHAR(9)) CHARSET = utf8mb4;\n";
  box.sql(table + "INSERT INTO t VALUES (1, 'x')");
  box.configure();
  fs::create_directory(box.folder / "export");
  write_file(box.folder / "export/t.sql", table);
  const auto [rows, cause] = GENERATE(Catch::Generators::table<std::string, std::string>({{"1\tx\r\n", "CRLF"},
                                                                                          {"\xef\xbb\xbf"
                                                                                           "1\tx\n",
                                                                                           "byte order mark"}}));
  write_file(box.folder / "export/t.txt", rows);
  CHECK(box.run({"backfill", "--dump", "export"}).mentions(cause));
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE("an import that is killed carries on, unless something has changed", "[mariadb]") {
  constexpr int kRows = 4000;
  using Case = std::pair<std::string, std::string>;
  const auto [path, change] = GENERATE(Case{"dump.sql", ""}, Case{"export", ""}, Case{"dump.sql", "file"},
                                       Case{"export", "index"}, Case{"dump.sql", "rule"});
  CAPTURE(path, change);
  const Sandbox box;
  box.sql(
      fmt::format("CREATE TABLE t (id INT PRIMARY KEY, filler TEXT); INSERT INTO t SELECT n, REPEAT('x', 1000) FROM "
                  "{}; ANALYZE TABLE t",
                  sequence(kRows)));
  if (path == "export") {
    run_mydumper(box, {"--rows", "500"});
  } else {
    box.dump(path);
  }

  std::atomic<int> sent = 0;
  std::atomic<int> most = kRows * 3 / 4;
  HttpProxy proxy{box.search.url()};
  proxy.on_bulk([&](const HttpRequest& request) {
    if (sent > most) return refusal(503, "unavailable");
    // The import notes its progress only a few times a second.
    if (sent == 0) std::this_thread::sleep_for(300ms);
    sent += static_cast<int>(parse_bulk(request.body).size());
    return proxy.forward(request);
  });
  Settings settings{.sink_url = proxy.url(), .sink = "max_batch_bytes = 65536"};
  box.configure(settings);
  auto first = box.start({"backfill", "--dump", path});
  const auto has_progress = [&] {
    if (sent <= most) return false;
    const std::string stored = box.checkpoint();
    return contains(stored, R"("import")") &&
           (!contains(stored, R"("script_rows":0)") || !contains(stored, R"("next_part":0)"));
  };
  REQUIRE(eventually(has_progress));
  REQUIRE(first.kill());
  CHECK(conforms(box.checkpoint(), "checkpoint"));

  if (change == "file") {
    box.sql("UPDATE t SET filler = REPEAT('y', 1000) WHERE id = 1");
    const auto written = fs::last_write_time(box.folder / path);
    std::string dump = read_file(box.folder / path);
    write_file(box.folder / path, dump.replace(dump.find("xxxx"), 1000, 1000, 'y'));
    fs::last_write_time(box.folder / path, written);
  }
  if (change == "index") box.search.remove(box.index());
  if (change == "rule") settings.rules = box.rule("t", "where = 'id > 0'");
  box.configure(settings);
  most = 10 * kRows;
  sent = 1;
  const auto second = box.run({"backfill", "--dump", path});
  REQUIRE(second.ok());
  CHECK(box.in_sync());
  CHECK(second.mentions(change.empty() ? "carries on" : "starts over"));
  CHECK((sent < kRows) == change.empty());
  if (change.empty()) CHECK(leaves_no_job(box));
}

}  // namespace tailrace::test
