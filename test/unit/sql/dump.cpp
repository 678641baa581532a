#include <rapidcheck.h>

#include "protocol/decode_error.hpp"
#include "protocol/dump/reader.hpp"
#include "protocol/dump/scan.hpp"
#include "test/unit/sql/collected.hpp"
#include "test/unit/sql/support.hpp"

namespace tailrace::dump {
namespace {

using namespace std::string_literals;

std::string escaped(const std::string& bytes) {
  std::string text;
  for (const char c : bytes) text += c == '\0' ? "\\0" : c == '\'' ? "''" : c == '\\' ? "\\\\" : std::string{c};
  return text;
}

}  // namespace

TEST_CASE("dumps of one database in every style give the same rows") {
  const std::string name = GENERATE("mysql-databases", "mysql-compact-hex", "mysql-latin1", "mysql-ansi",
                                    "mysql-5.7-gtid", "mariadb-gtid", "mariadb-binary-hex");
  CAPTURE(name);
  const std::string point = "\0\0\0\0\1\1\0\0\0\0\0\0\0\0\0\xf0\x3f\0\0\0\0\0\0\0\x40"s;
  CHECK(collect(read_fixture("dump/" + name + ".sql"), "sql_shop").rows ==
        Lines{"sql_shop.item|1|it's \"é\";\n\\ -- /*|façade €|-1.50|1e16|2024-02-29 10:00:00.50|café|\x02\x27|a\0\0|"
              "\0'\\\r\x1a\xf0|"s +
                  point + "|{\"a\": \"é\"}",
              "sql_shop.item|2||NULL|NULL|NULL|NULL|NULL|NULL|NULL||NULL|NULL",
              name.starts_with("mariadb") ? "sql_shop.odd `name|3|6|7" : "sql_shop.odd `name|3|?|7"});
}

TEST_CASE("the summary holds the position in each tool's wording") {
  const auto summary = [](const std::string& name) { return collect(read_fixture("dump/" + name + ".sql")).summary; };
  for (const std::string name : {"mysql-databases", "mysql-5.7-gtid", "mariadb-gtid"}) {
    const Summary found = summary(name);
    CHECK_THAT(read_fixture("dump/" + name + ".sql"),
               ContainsSubstring("_FILE='" + found.binlog_file + "'") &&
                   ContainsSubstring("_POS=" + std::to_string(found.binlog_offset) + ";"));
    CHECK((found.charset_declared && found.zone_declared));
    CHECK(found.mariadb == name.starts_with("mariadb"));
  }
  CHECK(summary("mariadb-gtid").gtids.starts_with("0-"));
  CHECK(summary("mysql-5.7-gtid").gtids.find(":1-") == 36);
  CHECK(summary("mysql-latin1").gtids.find(":1-") == 36);
  const Summary compact = summary("mysql-compact-hex");
  CHECK((compact.binlog_file.empty() && !compact.charset_declared && !compact.zone_declared));
}

TEST_CASE("a position counts only where it was read together with the rows") {
  const std::string gtids = "SET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ 'a:1-2,\nb:3';\n";
  const std::string offset = "-- CHANGE MASTER TO MASTER_LOG_FILE='f.1', MASTER_LOG_POS=9;\n";
  const std::string rows = kTable + "INSERT INTO t VALUES (1, 'x');\n";
  const auto made_by = [](const std::string& version, const std::string& body) {
    return "-- MySQL dump 10.13  Distrib " + version + ", for Linux\n" + body + "-- Dump completed\n";
  };
  const Lines trusted{made_by("8.0.32", gtids + rows), made_by("9.6.0", gtids + rows),
                      made_by("5.7.20", gtids + offset + rows), gtids + offset + rows};
  for (const auto& dump : trusted) {
    CAPTURE(dump);
    CHECK(collect(dump).summary.gtids == "a:1-2,b:3");
  }
  const Lines doubtful{made_by("5.7.20", gtids + rows),
                       made_by("8.0.31", gtids + rows),
                       gtids + rows,
                       made_by("10.5.8-MariaDB", gtids + rows),
                       made_by("5.7.44", offset + rows + gtids),
                       rows + offset,
                       made_by("8.4.2", rows) + made_by("8.4.2", offset + rows),
                       offset + "CHANGE MASTER TO MASTER_LOG_FILE='f.1', MASTER_LOG_POS=4;" + rows};
  for (const auto& dump : doubtful) {
    CAPTURE(dump);
    const Summary summary = collect(dump).summary;
    CHECK((summary.gtids.empty() && summary.binlog_file.empty() && !summary.position_flaw.empty()));
  }
}

TEST_CASE("text counts as whole only where each row came in utf8mb4, or as bytes of a known character set") {
  const std::string row = "INSERT INTO t VALUES (1, '?');";
  const auto flaw = [](const std::string& dump) { return collect(dump).summary.text_flaw; };
  CHECK(flaw("SET NAMES utf8mb4;" + kTable + row).empty());
  CHECK(flaw(read_fixture("dump/mariadb-binary-hex.sql")).empty());
  CHECK_THAT(flaw(read_fixture("dump/mysql-latin1.sql")), ContainsSubstring("latin1"));
  CHECK_THAT(flaw(read_fixture("dump/mysql-ansi.sql")), ContainsSubstring("declares no character set"));
  CHECK_THAT(flaw("SET NAMES binary;" + kTable + row), ContainsSubstring("character set of d.t"));
  CHECK_THAT(flaw("SET NAMES utf8;" + kTable + row + "SET NAMES utf8mb4;" + row), ContainsSubstring("utf8mb3"));
}

TEST_CASE("rows of a temporary table are not taken for those of the table that it hides") {
  CHECK_THROWS_WITH(collect(kTable + "CREATE TEMPORARY TABLE t (a INT, b TEXT); INSERT INTO t VALUES (1, 'x');"),
                    ContainsSubstring("a temporary table hides d.t"));
}

TEST_CASE("a table belongs to the last USE, else the default database, else the one in the header") {
  const std::string dump = "-- Host: h    Database: c\r\n" + kTable + "USE u;" + kTable;
  CHECK(collect(dump).tables[0].name.database == "d");
  CHECK(collect(dump, "").tables[0].name.database == "c");
  CHECK(collect(dump).tables[1].name.database == "u");
}

TEST_CASE("a dump that was edited by hand reads as a server would read it") {
  CHECK(collect("\xef\xbb\xbf# seed\r\ncreate table o.t (a int, b text charset latin1, c bit(9), e binary(2));;\r\n"
                "delete from o.t; insert o.t (B, a) value ( \"x\"\"\\%\" , /* c */ -1 ) , -- it's\r\n(N'y',true) ;\r\n"
                "insert into o.t values (null, X'e9', 257, 'a'), (default, _utf8mb4'é', b'11', 0x1);\r\n"
                "alter table o.t add key (a), lock=none; select * from o.t;\r\n")
            .rows == Lines{"o.t|-1|x\"\\%|?|?", "o.t|1|y|?|?", "o.t|NULL|é|\1\1|a\0"s, "o.t|?|é|\0\3|\1\0"s});
}

TEST_CASE("TIMESTAMP values move from the dump's zone to UTC") {
  const std::string table = "CREATE TABLE t (a TIMESTAMP(1), b DATETIME);";
  const std::string insert = "INSERT INTO t VALUES ('2024-03-01 01:00:00.5','2024-03-01 01:00:00');";
  CHECK(collect(table + "SET time_zone='+02:30';" + insert).rows[0] == "d.t|2024-02-29 22:30:00.5|2024-03-01 01:00:00");
  CHECK_THROWS_WITH(collect(table + "SET time_zone='Asia/Tokyo';" + insert), ContainsSubstring("named time zone"));
}

TEST_CASE("tables that are not wanted may hold anything") {
  const Collected found = collect(
      "INSERT INTO skip VALUES (f(';'));CREATE TABLE skip (a WIDGET /* ' */);INSERT INTO skip SET a='\\';';"
      "CREATE TABLE declined (a INT);INSERT INTO declined VALUES (1,2);/*!50001 CREATE TABLE v (a INT) */;" +
      kTable + "INSERT INTO t VALUES (1,'x');");
  CHECK(found.rows == Lines{"d.t|1|x"});
  CHECK(found.tables.size() == 2);
}

TEST_CASE("a fault is named with its line") {
  for (const auto& [text, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"INSERT INTO t VALUES (1,'a'),\n(2);", "line 3: expected a comma and another value in d.t"},
           {"INSERT INTO t VALUES (1,'a',3);", "line 2: expected the end of the row"},
           {"INSERT INTO t VALUES (NOW(),'a');", "expected a plain value"},
           {"INSERT INTO t VALUES (1,'a') (2,'b');", "expected a comma or ;"},
           {"INSERT INTO t VALUES (1,'a", "line 2: the dump ends inside a statement"},
           {"INSERT INTO t (z) VALUES (1);", "d.t has no column z"},
           {"INSERT INTO t VALUES (1,0xff);", "d.t.b cannot be converted"},
           {"INSERT INTO u VALUES (1);", "rows of d.u but no CREATE TABLE"},
           {"INSERT INTO t VALUES (1,'a');\nUPDATE t SET a=2;", "line 3: a statement changes d.t"},
           {"SET NAMES sjis; INSERT INTO t VALUES (1,'a');", "--default-character-set=utf8mb4"},
           {"CREATE TABLE u (a WIDGET);", "definition of d.u"},
           {"id,name\n1,a;", "line 2: expected a statement of a MySQL dump but found id"},
           {"-- MySQL dump 10.13\n", "Dump completed"}}) {
    CHECK_THROWS_WITH(collect(kTable + text), ContainsSubstring(message));
  }
  CHECK_THROWS_WITH(collect("\n"), ContainsSubstring("no statement"));
}

TEST_CASE("a dump that is cut anywhere between its header and its closing line is refused") {
  const std::string dump = read_fixture("dump/mysql-databases.sql");
  for (size_t size = 1; size < dump.find("-- Dump completed"); size += 7) {
    CHECK_THROWS_AS(collect(dump.substr(0, size)), DecodeError);
  }
}

TEST_CASE("rows read the same wherever the reads cut them") {
  // The first row is longer than the reader looks ahead, so each of the others arrives in pieces.
  const std::string large(400'000, '\'');
  const std::string rows = " VALUES (1,'" + escaped(large) + "')";
  const std::string more = ",(-1.5e+3,_binary 'a''\\\\'), /* ; */ (NULL,0x4142) -- '\n,(default,X'43');\n";
  const std::string dump = kTable + "INSERT INTO skip" + rows + more + "INSERT INTO t" + rows + more;
  for (size_t step = 1; step < 10; step += 2) {
    const Lines found = collect(dump, "d", step).rows;
    CHECK((found == Lines{"d.t|1|" + large, "d.t|-1.5e+3|a'\\", "d.t|NULL|AB", "d.t|?|C"}));
  }
}

TEST_CASE("any bytes come back from their literal") {
  CHECK(rc::check([](const std::string& bytes) {
    const std::string values = " VALUES ('" + escaped(bytes) + "');";
    RC_ASSERT(collect("CREATE TABLE t (a BLOB);INSERT INTO skip" + values + "INSERT INTO t" + values).rows ==
              Lines{"d.t|" + bytes});
  }));
}

TEST_CASE("the vector search finds what the portable one finds") {
  CHECK(rc::check([](const std::string& text, char a, char b) {
    const char* const end = text.data() + text.size();
    for (const char* at = text.data(); at <= end; ++at) {
      RC_ASSERT((find_either(at, end, a, b) == find_either_portable(at, end, a, b)));
    }
  }));
}

}  // namespace tailrace::dump
