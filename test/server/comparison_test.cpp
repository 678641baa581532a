// Keys, joins and filters whose values only the server can compare or compute.
#include <fmt/format.h>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

struct KeyType {
  std::string definition;
  std::vector<std::string> values;
  std::string part = "k";
};

std::vector<KeyType> key_types(const Mysql& server) {
  const std::vector<std::string> texts{"'a'", "'a\\0'", "'a\\t'", "'a '", "'a b'", "'ab'", "'é'"};
  std::vector<std::string> members;
  members.reserve(64);
  for (int member = 0; member < 64; ++member) members.push_back(fmt::format("'m{}'", member));
  std::vector<KeyType> types{
      {"ENUM('z', '2', '1', 'a')", {"'invalid'", "'z'", "'2'", "'1'", "'a'"}},
      {"ENUM('😎', '😀', '🦆', 'a', '?') CHARSET utf8mb4 COLLATE utf8mb4_bin", {"1", "2", "3", "4", "5"}},
      {"ENUM('z', 'é', 'b') CHARSET latin1", {"1", "2", "3"}},
      {"SET('z', '😀', '1') CHARSET utf8mb4", {"0", "1", "2", "3", "7"}},
      {fmt::format("SET({})", fmt::join(members, ",")), {"1", "'m63'", "'m0,m63'", "'m1,m63'", "'m0,m1,m63'"}},
      {"BIT(64)", {"0", "49", "18446744073709551614", "18446744073709551615"}},
      {"YEAR", {"0", "1901", "2000", "2155"}},
      {"DATE", {"'0000-00-00'", "'2024-00-00'", "'2024-02-31'", "'2024-03-01'"}},
      {"TIMESTAMP(2) DEFAULT '2020-01-01'", {"'0000-00-00'", "'2001-01-01'", "'2001-01-01 00:00:00.5'"}},
      {"TIME(2)", {"'-838:59:59'", "'-00:00:01.5'", "'-00:00:00.5'", "'99:00:00'", "'100:00:00'"}},
      {"FLOAT", {"-0.1", "0", "0.1", "16777217", "1e38"}},
      {"DECIMAL(40,30)", {"-1", "1.000000000000000000000000000001", "1.000000000000000000000000000002"}},
      {"BINARY(3)", texts},
      {"CHAR(3) CHARSET utf16", texts},
      {"VARCHAR(3) CHARSET cp932", {"_cp932 X'5c'", "_cp932 X'ed40'", "_cp932 X'ed41'", "_cp932 X'ee40'"}},
      {"VARCHAR(3) CHARSET sjis", {"'a'", "_sjis X'5c'", "_sjis X'615c'", "_sjis X'625c'"}},
      {"VARCHAR(3) CHARSET cp1250 COLLATE cp1250_bin", {"'a'", "_cp1250 X'6181'", "_cp1250 X'6281'", "'c'"}},
      {"TEXT CHARSET utf8mb4", texts, "k(2)"}};
  std::vector<std::string> no_pad;
  if (server.is_mariadb()) {
    no_pad = {"utf8mb4_nopad_bin", "latin1_swedish_nopad_ci"};
    types.push_back({"INET6", {"'::'", "'9::'", "'10::'", "'ff::'"}});
    types.push_back({"UUID",
                     {"'00000001-0000-1000-8000-000000000003'", "'00000002-0000-1000-8000-000000000002'",
                      "'00000003-0000-1000-8000-000000000001'"}});
  } else if (server.kind() >= "mysql-8") {
    no_pad = {"utf8mb4_0900_bin", "utf8mb4_0900_as_cs"};
  }
  for (const std::string& collation : no_pad) {
    types.push_back({"CHAR(3) COLLATE " + collation, texts});
    types.push_back({"VARCHAR(3) COLLATE " + collation, texts});
    types.push_back({"VARCHAR(3) COLLATE " + collation, texts, "k(2)"});
  }
  return types;
}

const std::string kEmbedByK =
    "[[rule.embed]]\nfield = 'e'\ntable = 'e'\nmany = true\ncolumns = ['id']\non = { k = 'k' }\n";

// The document of row 1, which has only its id and the ids that it embeds.
Documents embedding(const std::vector<int>& ids) {
  std::vector<std::string> objects;
  objects.reserve(ids.size());
  for (const int id : ids) objects.push_back(fmt::format(R"({{"id":{}}})", id));
  return {{"1", Json::parse(fmt::format(R"({{"id":1,"e":[{}]}})", fmt::join(objects, ",")))}};
}

}  // namespace

TEST_CASE("rows are paged and found by a key of any type", "[mysql][mariadb]") {
  const Sandbox box;
  std::string statements =
      fmt::format("SET sql_mode = 'ALLOW_INVALID_DATES'; CREATE TABLE numbers SELECT n FROM {};", sequence(25));
  std::vector<std::string> counts;
  for (const KeyType& type : key_types(box.mysql())) {
    for (const char* key : {"{}, n", "{} DESC, n", "n, {}"}) {
      const auto table = fmt::format("k{}", counts.size());
      statements += fmt::format("CREATE TABLE {} (k {} NOT NULL, n INT, PRIMARY KEY ({}));", table, type.definition,
                                fmt::format(fmt::runtime(key), type.part));
      for (const std::string& value : type.values)
        statements += fmt::format("INSERT IGNORE INTO {} SELECT {}, n FROM numbers;", table, value);
      counts.push_back(fmt::format("(SELECT COUNT(*) FROM {})", table));
    }
  }
  box.begin(statements, {.rules = fmt::format("[[rule]]\ntable_pattern = 'k[0-9]+'\nindex = '{}'\n"
                                              "id_prefix = '{{table}}-'\ncolumns = ['n']",
                                              box.index())});
  const auto rows = std::stoll(box.sql(fmt::format("SELECT {}", fmt::join(counts, " + "))).at(0).at(0));
  CHECK(box.search.count(box.index()) == rows);
  // A document whose row is not found by its id counts as a stray.
  CHECK(box.run({"verify"}).ok());
}

TEST_CASE("a key with an ENUM is paged and looked up on its index", "[mysql][mariadb]") {
  const Sandbox box;
  box.begin(fmt::format(R"(
      CREATE TABLE t (lang ENUM('en', 'de', 'fr'), id INT, v INT, PRIMARY KEY (lang, id));
      INSERT INTO t SELECT n % 3 + 1, n, 0 FROM {}; ANALYZE TABLE t)",
                        sequence(6000)));
  CHECK(box.rows_read() < 6500);
  box.sql("SET binlog_row_image = MINIMAL; UPDATE t SET v = 1 WHERE id < 10");
  const auto read_before = box.rows_read();
  REQUIRE(box.catch_up().ok());
  CHECK(box.rows_read() - read_before < 100);
  CHECK(box.in_sync());
}

TEST_CASE("a join of two collations follows changes", "[mysql][mariadb]") {
  const Sandbox box;
  const auto* outer = GENERATE("latin1_bin", "utf8_bin", "ascii_general_ci");
  box.begin(fmt::format(R"(
      CREATE TABLE t (id INT PRIMARY KEY, k VARCHAR(9) COLLATE {}, KEY (k));
      CREATE TABLE e (id INT PRIMARY KEY, k VARCHAR(9) COLLATE utf8mb4_general_ci, KEY (k));
      INSERT INTO t VALUES (1, 'a'); INSERT INTO e VALUES (1, 'a'), (2, 'Ä'))",
                        outer),
            {.rules = box.rule("t", "columns = ['id']\n" + kEmbedByK)});
  CHECK(box.holds(embedding({1, 2})));
  box.sql("DELETE FROM e WHERE id = 2");
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(embedding({1})));
  box.sql("INSERT INTO e VALUES (3, 'Á'), (4, '😀')");
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(embedding({1, 3})));
}

TEST_CASE("a new collation changes what is joined and its order", "[mysql][mariadb]") {
  const Sandbox box;
  const bool polls = GENERATE(false, true);
  box.begin(R"(
      CREATE TABLE t (id INT PRIMARY KEY, k VARCHAR(9), KEY (k)) COLLATE utf8mb4_general_ci;
      CREATE TABLE e (id INT PRIMARY KEY, k VARCHAR(9), name VARCHAR(9), KEY (k)) COLLATE utf8mb4_general_ci;
      INSERT INTO t VALUES (1, 'a'); INSERT INTO e VALUES (1, 'a', 'x'), (2, 'A', 'Y'))",
            {.rules = box.rule(
                 "t", fmt::format("columns = ['id']\n{}{}order_by = ['name']",
                                  polls ? "[rule.poll]\ntracking_column = 'id'\nlookback = '0s'\n" : "", kEmbedByK)),
             .source = polls ? "mode = 'poll'" : ""});
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(embedding({1, 2})));
  box.sql("ALTER TABLE e MODIFY name VARCHAR(9) COLLATE utf8mb4_bin");
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(embedding({2, 1})));
  box.sql("ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin");
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(embedding({1})));
}

TEST_CASE("a cascade by a text key is narrow and finds every spelling", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  box.begin(fmt::format(R"(
      CREATE TABLE tag (name VARCHAR(20) PRIMARY KEY) COLLATE utf8mb4_unicode_ci;
      CREATE TABLE t (id INT PRIMARY KEY, tag VARCHAR(20), FOREIGN KEY (tag) REFERENCES tag (name) ON DELETE CASCADE)
        COLLATE utf8mb4_unicode_ci;
      INSERT INTO tag VALUES ('cafe'), ('tea'); INSERT INTO t SELECT n, 'tea' FROM {};
      INSERT INTO t VALUES (-1, 'cafe'), (-2, 'CAFE'), (-3, 'café'), (-4, 'cafe '), (-5, 'ca\0fe'), (-6, 'téa');
      ANALYZE TABLE t)",
                        sequence(1000)));
  box.sql("DELETE FROM tag WHERE name = 'cafe'");
  const auto read_before = box.rows_read();
  REQUIRE(box.catch_up().ok());
  CHECK(box.rows_read() - read_before < 100);
  CHECK(box.in_sync());
}

TEST_CASE("a generated column follows inputs that the rule leaves out", "[mysql][mariadb]") {
  const Sandbox box;
  box.begin(R"(
      CREATE TABLE owner (id INT PRIMARY KEY); INSERT INTO owner VALUES (1), (2);
      CREATE TABLE t (id INT PRIMARY KEY, owner INT, n INT, free INT AS (owner IS NULL OR n > 5) VIRTUAL,
                      label VARCHAR(20) AS (CONCAT('#', n)) VIRTUAL,
                      FOREIGN KEY (owner) REFERENCES owner (id) ON DELETE SET NULL);
      INSERT INTO t (id, owner, n) VALUES (1, 1, 1), (2, 2, 2), (3, 2, 9), (4, NULL, 4))",
            {.rules = box.rule("t", "columns = ['id', 'label']\nwhere = 'free = 1'")});
  for (const auto* change :
       {"DELETE FROM owner WHERE id = 1", "SET binlog_row_image = MINIMAL; UPDATE t SET n = 11 - n",
        "ALTER TABLE t MODIFY n BIGINT, ALGORITHM = COPY"}) {
    CAPTURE(change);
    box.sql(change);
    REQUIRE(box.catch_up().ok());
    CHECK(box.holds(without(box.expected("t", "free = 1"), {"owner", "n", "free"})));
  }
}

TEST_CASE("an embed follows a generated column that it is joined by", "[mysql][mariadb]") {
  const Sandbox box;
  box.begin(R"(
      CREATE TABLE t (id INT PRIMARY KEY, k INT); CREATE TABLE e (id INT PRIMARY KEY, n INT, k INT AS (n * 2) VIRTUAL);
      INSERT INTO t VALUES (1, 2); INSERT INTO e (id, n) VALUES (1, 1), (2, 0))",
            {.rules = box.rule("t", "columns = ['id']\n" + kEmbedByK)});
  box.sql("SET binlog_row_image = MINIMAL; UPDATE e SET n = 1 - n");
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(embedding({2})));
}

TEST_CASE("a literal that is no label is warned of", "[mysql-8.4]") {
  const Sandbox box;
  box.sql(R"(
      CREATE TABLE t (id INT PRIMARY KEY, k INT, status ENUM('live', '😀'), KEY (k));
      CREATE TABLE e (id INT PRIMARY KEY, k INT, tags SET('a', 'b'), KEY (k)))");
  box.configure({.rules = box.rule("t", R"x(where = "status IN ('Live', 'live', '😀', '')")x"
                                        "\n" +
                                            kEmbedByK + R"(where = "tags = 'a,b' OR 'b,a' <> tags")")});
  for (const Outcome& outcome : {box.run({"check"}), box.catch_up()}) {
    const std::string said = outcome.out + outcome.err;
    CAPTURE(said);
    CHECK(contains(said, "with 'Live', which is no label"));
    CHECK(contains(said, "with 'b,a', which is no label"));
    for (const auto* valid : {"with 'live'", "with '😀'", "with ''", "with 'a,b'"}) CHECK(!contains(said, valid));
  }
}

TEST_CASE("rows larger than the server's sort buffer are read", "[mysql-8-up]") {
  const Sandbox box;
  box.begin(R"(
      CREATE TABLE t (id VARCHAR(9), j JSON, PRIMARY KEY (id(5))); CREATE TABLE e (id INT PRIMARY KEY, k VARCHAR(9), j JSON, KEY (k));
      INSERT INTO t VALUES ('a', JSON_OBJECT('k', REPEAT('x', 300000))), ('b', '{}');
      INSERT INTO e VALUES (1, 'a', JSON_OBJECT('k', REPEAT('y', 3000000))), (2, 'b', '{}'))",
            {.rules = box.rule("t", "[[rule.embed]]\nfield = 'e'\ntable = 'e'\nmany = true\non = { id = 'k' }")});
  // The oracle sorts too, so it cannot tell these.
  const auto large = fmt::format(R"({{"id":"a","j":{{"k":"{}"}},"e":[{{"id":1,"k":"a","j":{{"k":"{}"}}}}]}})",
                                 std::string(300000, 'x'), std::string(3000000, 'y'));
  CHECK(
      box.holds({{"a", Json::parse(large)}, {"b", Json::parse(R"({"id":"b","j":{},"e":[{"id":2,"k":"b","j":{}}]})")}}));
}

}  // namespace tailrace::test
