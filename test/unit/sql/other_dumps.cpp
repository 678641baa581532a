// What other tools than mysqldump write, and what happens to a dump on its way.
#include <fmt/core.h>

#include "protocol/dump/mydumper_metadata.hpp"
#include "test/unit/sql/collected.hpp"
#include "test/unit/sql/support.hpp"

namespace tailrace::dump {

TEST_CASE("a versioned comment in a row is read if the server would run it") {
  const std::string dump =
      "CREATE TABLE t (a INT, /*!50705 g BLOB,*/ b TEXT);"
      "INSERT INTO t VALUES (1, /*!50705 0x41,*/ 'x'), (2, /*!50705 'B', */ /*!99999 7, */ /*! 'y' */);";
  CHECK(collect(dump).rows == Lines{"d.t|1|A|x", "d.t|2|B|y"});
  CHECK(collect("-- Server version 10.11-MariaDB\n" + dump).rows == Lines{"d.t|1|x", "d.t|2|y"});
}

TEST_CASE("the functions that tools wrap values in read the same wherever the reads cut them") {
  // The comment is longer than the reader looks ahead.
  const std::string dump =
      "CREATE TABLE t (a BIT(8), b BLOB, c JSON, d POINT); INSERT INTO t VALUES (NULL,NULL,NULL,NULL)/*" +
      std::string(600'000, ' ') +
      "*/,(CONV('1000001', 2, 10) + 0, UNHEX('42'), CONVERT(\"[1]\" USING UTF8MB4), "
      "ST_GeomFromText('POINT(1 2)', SRID(d))), (CONVERT(b'1000011', UNSIGNED), /*!50705 'D',*/ NULL, NULL);";
  CHECK(collect(dump, "d", GENERATE(1, 7)).rows ==
        Lines{"d.t|NULL|NULL|NULL|NULL", "d.t|A|B|[1]|?", "d.t|C|D|NULL|NULL"});
  for (const std::string value : {"CONVERT(CONVERT('a' USING utf8mb4) USING utf8mb4)", "CONVERT('a' USING latin1)",
                                  "CONV('1', 8, 10) + 0", "UNHEX('4g')"})
    CHECK_THROWS_WITH(collect(fmt::format("{}INSERT INTO t VALUES (1, {});", kTable, value)),
                      ContainsSubstring("plain value"));
  CHECK_THROWS_WITH(collect(kTable + "INSERT INTO t VALUES (1, 'a') ON DUPLICATE KEY UPDATE a = a + 1;"),
                    ContainsSubstring("the inserted value of a"));
}

TEST_CASE("the dump tool's warnings are passed over, and its errors are not") {
  const std::string rows = kTable + "INSERT INTO t VALUES (1, 'x');\n";
  for (const std::string warning :
       {"mysqldump: [Warning] Using a password on the command line interface can be insecure.\r\n",
        "Warning: Using a password on the command line interface can be insecure.\n", "Enter password: \r\n",
        "/usr/bin/mysqldump: Deprecated program name. It will be removed in a future release, use 'mariadb-dump'\n",
        "mysqldump: Error: 'Access denied; you need PROCESS' when trying to dump tablespaces\n"}) {
    CHECK(collect(warning + rows).rows == Lines{"d.t|1|x"});
  }
  CHECK_THROWS_WITH(
      collect(rows + "mysqldump: Error 2013: Lost connection\n"),
      ContainsSubstring("line 3: the dump holds an error of the tool that made it: mysqldump: Error 2013"));
}

TEST_CASE("a CR alone ends a line only in a file whose lines end so") {
  const std::string dump =
      "-- a\r\rCREATE TABLE t (a INT, -- it's\rb TEXT);\rDELIMITER //\rINSERT INTO t VALUES (1, # c\r'x\ry')//\r";
  CHECK(collect(dump).rows == Lines{"d.t|1|x\ry"});
  CHECK_THROWS_WITH(collect(dump + "nonsense"), ContainsSubstring("line 9: "));
  CHECK(collect("-- a\r\r\n-- b\rnonsense\n" + kTable).tables.size() == 1);
}

TEST_CASE("a file that a script names shares its session, and has its own lines") {
  const Files files{{"a b.dump", "USE u\nINSERT INTO d.t VALUES (1, 'x');"}, {"bad", "\n\nINSERT INTO t VALUES (1);"}};
  const Collected found = collect(kTable + "SOURCE a b.dump ;\r\n\\. a b.dump\n" + kTable, "d", 5, files);
  CHECK(found.rows == Lines{"d.t|1|x", "d.t|1|x"});
  CHECK(found.tables.back().name.database == "u");
  CHECK_THROWS_WITH(collect(kTable + "source bad", "d", 5, files),
                    ContainsSubstring("line 2: bad:3: expected a comma"));
}

TEST_CASE("delimited text reads as LOAD DATA reads it") {
  const size_t step = GENERATE(1, 4096);
  const auto load = [&](const std::string& clauses, const std::string& text) {
    return collect(kTable + "LOAD DATA LOCAL INFILE 'f' INTO TABLE t " + clauses + ";", "d", step, {{"f", text}}).rows;
  };
  CHECK(load("", "1\ta\\\tb\\\n\\\\\\n\n\\N\tNULL\n3\t\\\\N\n4\t\n") ==
        Lines{"d.t|1|a\tb\n\\\n", "d.t|NULL|NULL", "d.t|3|\\N", "d.t|4|"});
  CHECK(load("FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' LINES TERMINATED BY '\\r\\n' IGNORE 1 LINES (b, a)",
             "b,a\r\n\"x,\"\"\\\"\r\n\",1\r\n\"\",NULL\r\n\"\\N\",\"3\"\r\n") ==
        Lines{"d.t|1|x,\"\"\r\n", "d.t|NULL|", "d.t|3|N"});
  CHECK(load("FIELDS TERMINATED BY '<>' ESCAPED BY '' LINES STARTING BY '>'", ">1<>a<b\\n\n>2<>NULL\n") ==
        Lines{"d.t|1|a<b\\n", "d.t|2|?"});
  CHECK(load("(a, @v) SET b = FROM_BASE64(@v)", "1\tw6\\nk=\n2\t\\N\n") == Lines{"d.t|1|é", "d.t|2|NULL"});
  CHECK(load("CHARACTER SET latin1", "1\t\xe9\n") == Lines{"d.t|1|é"});
  CHECK_THROWS_WITH(load("", "1\ta\n2\n"), ContainsSubstring("f:2: a line has fewer than the 2 values of d.t"));
  CHECK_THROWS_WITH(load("", "1\ta\tb\n"), ContainsSubstring("more than the 2 values"));
  CHECK_THROWS_WITH(load("", "1\ta\\\n"), ContainsSubstring("ends inside a row"));
  CHECK_THROWS_WITH(load("(a, @v) SET b = UNHEX(@v)", "1\tzz\n"), ContainsSubstring("d.t.b is not hex"));
  CHECK_THROWS_WITH(load("(a) SET b = NOW()", ""), ContainsSubstring("UNHEX"));
  CHECK_THROWS_WITH(load("FIELDS TERMINATED BY ''", ""), ContainsSubstring("need a terminator"));
}

TEST_CASE("mydumper's position is the dumped server's, in each version's wording") {
  for (const std::string text :
       {"SHOW MASTER STATUS:\n\tLog: b.2\n\tPos: 9\n\tGTID:a:1-2,\nb:3\n\nSHOW SLAVE STATUS:\n\tLog: c.1\n\tPos: 4\n",
        "[master]\r\nFile = b.2\r\nPosition = 9\r\nExecuted_Gtid_Set = a:1-2,b:3\r\n[replication]\r\nFile = c.1\r\n",
        "[source]\n# executed_gtid_set = \"a:1-2,\n# b:3\"\n# SOURCE_LOG_FILE = \"b.2\"\n# SOURCE_LOG_POS = 9\n"}) {
    const MydumperMetadata metadata = parse_mydumper_metadata(text);
    CHECK(metadata.position == DumpPosition{"b.2", 9, "a:1-2,b:3"});
    CHECK_FALSE(metadata.is_finished);
  }
  CHECK_THROWS_AS(parse_mydumper_metadata("[master]\nFile = b.2\nPosition = x\n"), DecodeError);
}

}  // namespace tailrace::dump
