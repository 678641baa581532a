#include <fmt/format.h>

#include <algorithm>

#include "protocol/decode_error.hpp"
#include "protocol/sql/quote.hpp"
#include "protocol/sql/statement.hpp"
#include "test/unit/sql/support.hpp"

namespace tailrace::sql {
namespace {

const Context kShop{.database = "shop", .database_charset = "utf8mb4"};

Context context_of(const std::string& version) {
  const bool mariadb = version.find("MariaDB") != std::string::npos;
  const auto major = static_cast<uint32_t>(std::stoul(version));
  return {"sql_cases", "utf8mb4", mariadb, 0, major >= 8, major * 10000};
}

// Takes out what a statement cannot tell: the name of a default collation, and the order of plain keys.
Table comparable(Table table, const Context& context) {
  const auto forget_default = [&](std::string& collation) {
    const bool modern = !context.mariadb && context.server_version >= 80000;
    for (const char* usual : {modern ? "utf8mb4_0900_ai_ci" : "utf8mb4_general_ci", "utf8mb3_general_ci",
                              "latin1_swedish_ci", "ucs2_general_ci", "ascii_general_ci"}) {
      if (collation == usual) collation.clear();
    }
  };
  forget_default(table.collation);
  for (Column& column : table.columns) forget_default(column.collation);
  std::ranges::stable_sort(table.keys, {}, [](const Key& key) { return key.kind == Key::Kind::plain ? key.name : ""; });
  return table;
}

std::optional<AlterResult> after(const std::string& statement, const Table& table, const Context& context = kShop) {
  const Effects effects = parse_statement(statement, context);
  REQUIRE(!effects.empty());
  REQUIRE(std::holds_alternative<Altered>(effects[0]));
  return sql::apply(std::get<Altered>(effects[0]), table);
}

std::string names(const std::vector<TableName>& mentioned) {
  std::string text;
  for (const TableName& name : mentioned) text += ' ' + name.text();
  return text;
}

struct Describe {
  std::string operator()(const Created& e) const {
    return (e.if_not_exists ? "maybe " : "") + ("created " + e.name.text()) + (e.table ? " defined" : "") +
           (e.like ? " like " + e.like->text() : "");
  }
  std::string operator()(const Dropped& e) const { return "dropped " + e.name.text(); }
  std::string operator()(const DatabaseDropped& e) const { return "dropped all of " + e.database; }
  std::string operator()(const Renamed& e) const { return e.from.text() + " > " + e.to.text(); }
  std::string operator()(const RowsChanged& e) const { return "rows " + e.name.text(); }
  std::string operator()(const Redefined& e) const { return "redefined " + e.name.text(); }
  std::string operator()(const Altered& e) const { return "altered " + e.name.text(); }
  std::string operator()(const Dml& e) const { return "dml" + names(e.mentioned); }
  std::string operator()(const NotUnderstood& e) const { return "unclear" + names(e.mentioned); }
};

std::string effects_of(const std::string& statement, const Context& context = kShop) {
  std::vector<std::string> parts;
  for (const Effect& effect : parse_statement(statement, context)) parts.push_back(std::visit(Describe{}, effect));
  return fmt::format("{}", fmt::join(parts, "; "));
}

using Cases = std::initializer_list<std::pair<const char*, const char*>>;

}  // namespace

TEST_CASE("a table that follows the DDL equals what the server shows") {
  const std::string server = GENERATE("mysql-5.7", "mysql-8.4", "mysql-9.6", "mariadb-10.11");
  std::istringstream lines{read_fixture("ddl/" + server + ".txt")};
  std::string statement;
  std::getline(lines, statement);
  const Context context = context_of(statement);
  Table created;
  size_t count = 0;
  for (std::string shown; std::getline(lines, statement, '\t') && std::getline(lines, shown); ++count) {
    CAPTURE(server, statement);
    const Table expected = parse_create_table(shown, context);
    CHECK(parse_create_table(render_create_table(expected), {}) == expected);
    if (statement.starts_with("CREATE")) {
      CHECK(comparable(parse_create_table(statement, context), context) == comparable(expected, context));
      created = expected;
    } else {
      const auto result = after(statement, created, context);
      const bool uncertain = statement.ends_with("/* uncertain */");
      CHECK(comparable(result ? result->table : Table{}, context) ==
            comparable(uncertain ? Table{} : expected, context));
    }
  }
  CHECK(count > 70);
}

TEST_CASE("a definition gives each column's type, size and character set") {
  const Table table = parse_create_table(
      "create table other.t (id serial, p decimal(6,2) not null, s enum('a''b') collate latin1_bin, n char(3),"
      "g point /*!80003 SRID 4326 */, foreign key (id) references u (x) on delete cascade)",
      kShop);
  CHECK(table.name == TableName{"other", "t"});
  CHECK(table.row_key()->name == "id");
  CHECK(table.columns[1] == Column{"p", Type::decimal, "decimal", 6, 2, false, false});
  CHECK(table.columns[2].labels == std::vector<std::string>{"a'b"});
  CHECK(table.columns[2].charset == "latin1");
  CHECK(table.columns[3].charset.empty());
  CHECK(table.columns[4].srid == 4326U);
  CHECK(table.foreign_keys ==
        std::vector<ForeignKey>{{"t_ibfk_1", {"id"}, {"other", "u"}, {"x"}, ForeignKey::Action::cascade}});
  CHECK(quote({"a`b", "c"}) == "`a``b`.`c`");
}

TEST_CASE("sql_mode decides what quotes and backslashes mean") {
  const Context context{.sql_mode = mode::kAnsiQuotes | mode::kNoBackslashEscapes | mode::kRealAsFloat};
  const Table table = parse_create_table(R"(CREATE TABLE "t""" ("a" ENUM('\'), b REAL))", context);
  CHECK(table.name.table == "t\"");
  CHECK(table.columns[0].labels[0] == "\\");
  CHECK(table.columns[1].type == Type::float32);
}

TEST_CASE("a definition that cannot be read says why") {
  for (const auto& [elements, message] : Cases{{"(a WIDGET)", "a column type but found WIDGET"},
                                               {"(a INT SHINY)", "attribute of column a"},
                                               {"(a INT, A INT)", "two columns"},
                                               {"(a INT, KEY (b))", "unknown column b"},
                                               {"(a INT COMMENT 'x)", "never closed"},
                                               {"(a INT) SELECT 1 AS b", "found SELECT"}}) {
    CHECK_THROWS_WITH(parse_create_table(std::string{"CREATE TABLE t "} + elements, kShop), ContainsSubstring(message));
  }
}

TEST_CASE("an ALTER names the columns whose values may change, and no others") {
  const Table table = parse_create_table(
      "CREATE TABLE t (id INT NOT NULL AUTO_INCREMENT PRIMARY KEY, n INT UNSIGNED, d DECIMAL(6,2), f FLOAT,"
      "v VARCHAR(100), l TEXT CHARSET latin1, e ENUM('a','b'), b BINARY(4), w DATETIME(2))",
      kShop);
  for (const auto& [clauses, changed] : Cases{
           {"ADD x INT, ADD y INT DEFAULT NULL FIRST, ADD KEY (n), COMMENT 'c', ALTER n SET DEFAULT 1", ""},
           {"MODIFY id BIGINT AUTO_INCREMENT, MODIFY n BIGINT, MODIFY d DECIMAL(9,2), MODIFY v TEXT", ""},
           {"MODIFY e ENUM('a','b','c'), MODIFY b VARBINARY(9), MODIFY l MEDIUMTEXT, CHANGE f g FLOAT FIRST", ""},
           {"CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", ""},
           {"CONVERT TO CHARACTER SET latin1", "v e"},
           {"ADD x INT NOT NULL, ADD y INT DEFAULT 0, ADD z INT AS (n)", "x y z"},
           {"MODIFY id INT UNSIGNED, MODIFY n INT, MODIFY d DECIMAL(9,3), MODIFY f DOUBLE", "id n d f"},
           {"MODIFY f FLOAT(5,1), MODIFY v CHAR(100), MODIFY l TEXT, MODIFY b BINARY(5)", "f v l b"},
           {"MODIFY v TINYTEXT, MODIFY e ENUM('b','a'), MODIFY w DATETIME(3)", "v e w"},
           {"MODIFY n INT UNSIGNED NOT NULL, CHANGE v u VARCHAR(99), MODIFY e ENUM('a')", "n u e"},
           {"DROP PRIMARY KEY, ADD PRIMARY KEY (id, n)", "n"},
           {"DROP n, ADD n INT", "n"},
           {"ADD x INT, ALTER x SET DEFAULT 1", "x"},
       }) {
    CAPTURE(clauses);
    const auto result = after(std::string{"ALTER TABLE t "} + clauses, table);
    CHECK(fmt::format("{}", fmt::join(result.value().changed, " ")) == changed);
  }
}

TEST_CASE("a generated column changes with what it may depend on") {
  const Table table = parse_create_table("CREATE TABLE t (a INT, b INT, g INT AS (a) STORED)", kShop);
  CHECK(after("ALTER TABLE t MODIFY a TINYINT", table).value().changed == std::vector<std::string>{"a", "g"});
  CHECK(after("ALTER TABLE t MODIFY g INT AS (b) STORED", table).value().changed == std::vector<std::string>{"g"});
  CHECK(after("ALTER TABLE t ADD c INT NOT NULL", table).value().changed == std::vector<std::string>{"c"});
}

TEST_CASE("an ALTER reports drops and renames, and nothing where it does not fit the table") {
  const Table table = parse_create_table("CREATE TABLE t (a INT, b INT, c INT, KEY k (c))", kShop);
  const AlterResult result = after("ALTER TABLE t RENAME COLUMN a TO b, CHANGE b a INT, DROP C", table).value();
  CHECK(result.renamed == std::vector<ColumnRename>{{"a", "b"}, {"b", "a"}});
  CHECK(result.dropped == std::vector<std::string>{"c"});
  CHECK(after("DROP INDEX k ON t", table).value().table.keys.empty());
  CHECK(after("CREATE OR REPLACE UNIQUE INDEX k USING BTREE ON t (a) LOCK=NONE", table).value().table.keys ==
        std::vector<Key>{{"k", Key::Kind::unique, {{"a"}}}});
  for (const std::string clause :
       {"DROP x", "ADD a INT", "ADD x INT AFTER y", "DROP KEY x", "DROP a, MODIFY a INT", "DROP IF EXISTS É"}) {
    CHECK(!after("ALTER TABLE t " + clause, table));
  }
}

TEST_CASE("a statement gives its effects in order") {
  for (const auto& [statement, effects] : Cases{
           {"/* app */ -- x\n# y\n truncate `t`", "rows shop.t"},
           {"TRUNCATE TABLE 1db.2t", "rows 1db.2t"},
           {"DROP TABLE IF EXISTS `a`,`o`.`b` /* generated by server */", "dropped shop.a; dropped o.b"},
           {"DROP SCHEMA IF EXISTS o", "dropped all of o"},
           {"CREATE OR REPLACE DATABASE o", "dropped all of o"},
           {"RENAME TABLE a TO x, b WAIT 1 TO o.a", "shop.a > shop.x; shop.b > o.a"},
           {"ALTER TABLE o.a RENAME b, ADD c INT", "altered o.a; o.a > shop.b"},
           {"CREATE TABLE IF NOT EXISTS a (LIKE o.b)", "maybe created shop.a like o.b"},
           {"CREATE OR REPLACE TABLE a (x INT)", "dropped shop.a; created shop.a defined"},
           {"CREATE TABLE a (x INT) START TRANSACTION", "created shop.a defined"},
           {"CREATE TABLE a AS SELECT 1", "created shop.a; rows shop.a"},
           {"ALTER TABLE a EXCHANGE PARTITION p WITH TABLE b", "altered shop.a; rows shop.a; rows shop.b"},
           {"ALTER TABLE a CONVERT TABLE b TO PARTITION p VALUES IN (1)",
            "altered shop.a; rows shop.a; dropped shop.b"},
           {"ALTER TABLE a ALGORITHM=INPLACE, DROP PARTITION p, q", "altered shop.a; rows shop.a"},
           {"ALTER TABLE a ADD PARTITION (PARTITION p VALUES IN (1))", "altered shop.a"},
           {"ALTER TABLE a REORGANIZE PARTITION p INTO (PARTITION q VALUES IN (1))", "altered shop.a; rows shop.a"},
           {"ALTER TABLE a IMPORT TABLESPACE", "altered shop.a; rows shop.a"},
           {"ALTER TABLE a ENGINE=BLACKHOLE", "altered shop.a; rows shop.a"},
           {"ALTER ONLINE IGNORE TABLE a NOWAIT ADD UNIQUE (x)", "altered shop.a; rows shop.a"},
           {"REPAIR LOCAL TABLE a, b QUICK", "rows shop.a; rows shop.b"},
           {"SET STATEMENT x=(1), y='FOR' FOR /*!50000 TRUNCATE*/ a", "rows shop.a"},
           {"update o.a set b='c'", "dml o.a shop.a shop.b shop.o shop.set shop.update"},
           {"DO 1, 'a", "dml shop.DO shop.a"},
           {"ALTER TABLE a JUGGLE", "unclear shop.ALTER shop.JUGGLE shop.TABLE shop.a"},
       }) {
    CAPTURE(statement);
    CHECK(effects_of(statement) == effects);
  }
}

TEST_CASE("each vendor runs its own versioned comments") {
  const std::string statement = "DROP TABLE a /*M!100100 ,b*/ /*!80000 ,c*/ /*!999999 ,d*/";
  CHECK(effects_of(statement, {}) == "dropped a; dropped c");
  CHECK(effects_of(statement, {.mariadb = true}) == "dropped a; dropped b");
}

TEST_CASE("views and functions are named when they are redefined") {
  CHECK(effects_of("CREATE OR REPLACE ALGORITHM=MERGE DEFINER=view@`%` SQL SECURITY DEFINER VIEW v AS TABLE a") ==
        "redefined shop.v");
  CHECK(effects_of("ALTER VIEW other.v AS TABLE a") == "redefined other.v");
  CHECK(effects_of("DROP VIEW IF EXISTS a, b") == "redefined shop.a; redefined shop.b");
  CHECK(effects_of("CREATE DEFINER=`r`@`%` FUNCTION Price() RETURNS INT RETURN 1") == "redefined shop.price");
}

TEST_CASE("statements that touch no lasting table have no effect, whatever they hold") {
  for (const char* statement :
       {"", "BEGIN", "SAVEPOINT `a`", "XA COMMIT X'61',X'',1", "FLUSH TABLES", "ANALYZE TABLE a", "OPTIMIZE TABLE a",
        "CREATE DEFINER=`r`@`%` PROCEDURE p() BEGIN TRUNCATE a; DROP TABLE a; END",
        "CREATE TRIGGER g AFTER INSERT ON a FOR EACH ROW DELETE FROM b", "ALTER EVENT e DO TRUNCATE a",
        "GRANT INSERT, ALTER ON a TO u", "RENAME USER a TO b", "ALTER USER u IDENTIFIED BY '\\'", "CREATE DATABASE d",
        "CREATE TEMPORARY TABLE a (x INT)", "DROP /*!40005 TEMPORARY */ TABLE IF EXISTS `a`", "DROP TABLESPACE a"}) {
    CAPTURE(statement);
    CHECK(effects_of(statement).empty());
  }
}

}  // namespace tailrace::sql
