// Connection strings, the statements for servers that cannot be run here, and a driver that does not return.
#include <fmt/format.h>
#include <sqlext.h>

#include "lib/app/wiring/standalone_rules.hpp"
#include "lib/config/load.hpp"
#include "lib/config/odbc_source.hpp"
#include "lib/engine/reader/table_reader.hpp"
#include "lib/source/clauses.hpp"
#include "lib/source/odbc/session.hpp"
#include "lib/source/poll/last_value.hpp"
#include "lib/source/sql_text.hpp"
#include "test/catch.hpp"
#include "test/harness/process.hpp"

namespace tailrace::test {
namespace {

using Reported = std::vector<odbc::ReportedColumn>;

// Each column is named after its type. The first three are the key, and the last one is the tracking column.
const std::map<std::string, Reported> kColumns{{"oracle",
                                                {{"ID", SQL_DOUBLE, "NUMBER", 38},
                                                 {"TEXT", SQL_VARCHAR, "VARCHAR2", 20},
                                                 {"MOMENT", SQL_TYPE_TIMESTAMP, "TIMESTAMP(9)", 29, 9},
                                                 {"MOMENT_DATE", SQL_TYPE_TIMESTAMP, "DATE", 19},
                                                 {"MOMENT_ZONED", SQL_VARCHAR, "TIMESTAMP(9) WITH TIME ZONE", 36, 9},
                                                 {"TEXT_FIXED", SQL_CHAR, "CHAR", 2},
                                                 {"TEXT_LONG", SQL_LONGVARCHAR, "CLOB"},
                                                 {"Bytes", SQL_VARBINARY, "RAW", 16},
                                                 {"APPROX", SQL_DOUBLE, "BINARY_DOUBLE"},
                                                 {"VERSION", SQL_DECIMAL, "NUMBER", 10}}},
                                               {"sqlserver",
                                                {{"id", SQL_INTEGER, "int identity", 10},
                                                 {"text", SQL_WVARCHAR, "nvarchar", 20},
                                                 {"moment", SQL_TYPE_TIMESTAMP, "datetime2", 27, 7},
                                                 {"moment_old", SQL_TYPE_TIMESTAMP, "datetime", 23, 3},
                                                 {"moment_zoned", -155, "datetimeoffset", 34, 7},
                                                 {"moment_date", SQL_TYPE_DATE, "date"},
                                                 {"clock", -154, "time", 16, 7},
                                                 {"text_narrow", SQL_VARCHAR, "varchar", 20},
                                                 {"text_xml", -152, "xml"},
                                                 {"guid", SQL_GUID, "uniqueidentifier"},
                                                 {"flag", SQL_BIT, "bit"},
                                                 {"Bytes", SQL_VARBINARY, "varbinary", 16},
                                                 {"approx", SQL_REAL, "real"},
                                                 {"version", SQL_BINARY, "timestamp", 8}}}};

std::string sample_for(const std::string& sql) {
  const auto names = [&](std::string_view name) { return contains(lower_case(sql), name); };
  if (names("moment")) return "2024-02-29 10:00:00.5";
  if (names("guid")) return "00000000-0000-0000-0000-000000000001";
  return names("clock") ? "10:00:00" : names("flag") ? "t" : names("text") ? "it's é\\" : "1";
}

// Keeps each statement, and answers it with one row.
class Recorder final : public odbc::SqlWriter {
 public:
  Recorder(const std::string& name, std::vector<std::string>& statements) : statements_{statements} {
    dialect_ = &odbc::choose_dialect(name, "");
    own_schema_ = "shop";
    for (const auto& column : kColumns.at(name)) columns_.push_back(odbc::column_of(*dialect_, column));
    statements.insert(statements.end(), {std::string{dialect_->current_schema}, std::string{dialect_->syntax.clock}});
  }

  std::string identity() override { return ""; }
  std::vector<TableName> list_tables() override { return {}; }
  std::optional<Table> describe(const TableName& name) override {
    Table table{name, columns_, {{"PRIMARY", Key::Kind::primary, {{"id"}, {"text"}, {"moment"}}}}};
    for (Column& column : table.columns) column.nullable = false;
    return table;
  }
  std::vector<Column> describe_query(const std::string& sql) override {
    statements_.push_back(without_rows(sql));
    return columns_;
  }
  uint64_t estimate_rows(const TableName&) override { return 0; }
  void await_commits() override {}
  void set_timeout(std::chrono::milliseconds) override {}

  void select(const std::string& sql, const std::function<void(Row)>& on_row) override {
    statements_.push_back(sql);
    if (contains(sql, "HAVING")) return;
    std::vector<std::string> items{""};
    int depth = 0;
    for (const auto& [kind, text] : query::tokenize(sql, dialect())) {
      depth += text == "(" ? 1 : text == ")" ? -1 : 0;
      if (depth == 0 && text == "FROM") break;
      depth == 0 && text == "," ? items.emplace_back() : items.back() += text;
    }
    std::vector<Cell> row;
    row.reserve(items.size());
    for (std::string& item : items) row.push_back(Cell::of(item = sample_for(item)));
    on_row(row);
  }

 private:
  std::vector<std::string>& statements_;
  std::vector<Column> columns_;
};

Config config_of(const std::string& text) {
  const TempFolder folder;
  write_file(folder / "tailrace.toml", text);
  return load_config(folder / "tailrace.toml");
}

const std::string kEveryKindOfRule = R"toml(
    source.url = "odbc:Driver=none"
    [[rule]]
    table = "orders"
    where_sql = "orders.id > 0"
    computed.twice = "orders.id * 2"
    embed = [{ field = "lines", table = "line", many = true, limit = 3, order_by = "id DESC", on = { id = "id" }, where_sql = "line.id > 0" },
             { field = "tags", table = "tag", many = true, through = { table = "link", on = { id = "id" } }, on = { text = "text" } }]
    [[rule]]
    index = "totals"
    id = ["id", "text"]
    query = "SELECT * FROM orders WHERE version > :sql_last_value ORDER BY version"
    poll.tracking_column = "version"
)toml";

// Reads pages, polls by each column that can be compared, and looks up ids.
void read_in_every_way(TableReader& reader, const Rule& rule) {
  const auto plans = reader.plans(rule.index, {rule.database.text, rule.table.text});
  const Table& table = plans.front()->table();
  Database& database = reader.database();
  constexpr auto kDetail = Detail::documents;
  const auto first = reader.read(plans, {}, {}, kDetail);
  REQUIRE(first.documents.size() == 1);
  CHECK(first.documents.front().fault.empty());
  reader.read(plans, {}, first.next, kDetail);

  for (size_t place = 0; place < table.columns.size(); ++place) {
    const auto literal = database.literal(table.columns[place], sample_for(table.columns[place].name));
    if (!literal) continue;
    const Lead lead{place, rule.query.empty() ? "" : polling::rows_after(database, rule, table, *literal)};
    const Condition above = [&](const Aliased& rows) { return rows.column(place) + " > " + *literal; };
    reader.read(plans, above, reader.read(plans, above, {}, kDetail, 5, &lead).next, kDetail, 5, &lead);
  }

  std::vector<Tuple> ids(1001, plans.front()->document().key_of(first.documents.front().ref.id).values);
  for (size_t at = 0; at < ids.size(); ++at) ids[at].at(1) = std::to_string(at);
  reader.read_ids(plans.front(), std::span{ids}.first(rule.query.empty() ? 2 : ids.size()), kDetail, [](auto&) {});
}

}  // namespace

TEST_CASE("the statements for Oracle and SQL Server parse") {
  const std::string dialect = GENERATE("oracle", "sqlserver");
  const Config config = config_of(kEveryKindOfRule);
  const StandaloneRules rules{config};
  std::vector<std::string> statements;
  TableReader reader{
      [&](const std::stop_token&) { return std::make_unique<Recorder>(dialect, statements); }, rules.layout, {}};
  for (const Rule& rule : config.rules) read_in_every_way(reader, rule);
  statements.push_back(select_first(reader.database(), "t.a", "orders t ORDER BY t.a DESC", 1, 10'000));
  statements.push_back(select_first(reader.database(), "*", "orders t", 0));

  std::string input;
  for (const std::string& statement : statements) input += statement + '\0';
  CHECK(contains(input, dialect == "oracle" ? R"(t0."Bytes" AS c8)" : "t0.[Bytes]"));
  CHECK(reader.database().quote("A\"]b") == (dialect == "oracle" ? R"("A""]b")" : R"([A"]]b])"));
  CHECK(contains(
      input, dialect == "oracle" ? R"(FROM "SHOP"."ORDERS" t0)" : "[version] > CAST(CAST(1 AS bigint) AS binary(8))"));
  CHECK(run({kPython, TAILRACE_SOURCE_DIR "/test/checkers/statements.py", dialect == "oracle" ? "oracle" : "tsql"},
            {.input = input})
            .ok());
}

TEST_CASE("Oracle has no empty text, and its dates have a time") {
  std::vector<std::string> unused;
  Recorder oracle{"oracle", unused};
  const auto columns = oracle.describe_query("SELECT 1 FROM DUAL");
  CHECK(columns[0].type == Type::decimal);
  CHECK_FALSE(oracle.literal(columns[1], ""));
  CHECK(oracle.literal(columns[3], "2024-02-29 10:00:00") == "TO_DATE('2024-02-29 10:00:00', 'YYYY-MM-DD HH24:MI:SS')");
  CHECK(odbc::choose_dialect("", "Microsoft SQL Server").name == "sqlserver");
  CHECK(odbc::choose_dialect("", "DB2/LINUXX8664").name == "db2");
  CHECK(odbc::choose_dialect("standard", "Oracle").name == "standard");
}

TEST_CASE("the parameter is left alone in bracketed names and Oracle's strings") {
  const std::string untouched = "[it's ]] :sql_last_value (] q'[it's :sql_last_value]' a$b ";
  const SqlText text{untouched + "> :sql_last_value", query::Dialect::other};
  CHECK(text.is_enclosed());
  CHECK(text.with({{kLastValue, "1"}}) == untouched + "> (1)");
  const SqlText limited{"SELECT TOP 5 a FROM t ORDER BY a", query::Dialect::other};
  CHECK(limited.without_order().with() == limited.with());
}

TEST_CASE("a connection string gives up its login, and shows only its server") {
  const auto source = config::parse_odbc_url("ODBC: Driver = {A B};pwd={a;}}b};Uid=me;Token=t0p;DBQ=u/s3@db:1/x;");
  CHECK(source.user == "me");
  CHECK(source.password == "a;}b");
  CHECK(source.address() == "odbc:Driver=A B;DBQ=db:1/x");
  CHECK(config::as_attribute("PWD", source.password) == ";PWD={a;}}b}");
  CHECK_THAT(config::secrets_in(source.connection), Catch::Matchers::Contains<std::string>({"t0p", "s3"}));

  const auto [text, complaint] = GENERATE(table<std::string, std::string>({
      {"url = 'odbc:Driver=x;PWD={hidden'", "is no ODBC connection string"},
      {"url = 'odbc:Driver=x;PWD=a;hidden'", "is no ODBC connection string"},
      {"url = 'odbc:PWD=hidden'", "names no ODBC driver"},
      {"url = 'odbc:DSN=x;PWD=hidden'\npassword = 'other'", "contradicts"},
      {"url = 'odbc:DSN=x'\ntls = 'required'", "does not reach an ODBC driver"},
      {"url = 'odbc:DSN=x'\nmode = 'binlog'", "poll"},
      {"url = 'mysql://db/shop'\ndialect = 'oracle'", "is only for an odbc: URL"},
  }));
  CHECK_THROWS_WITH(config_of("[source]\n" + text), ContainsSubstring(complaint) && !ContainsSubstring("hidden"));
}

TEST_CASE("a query that never ends is timed out or stopped") {
  const Config config = config_of("source.url = 'odbc:Driver=SQLite3;Database=:memory:'");
  const std::string endless =
      "SELECT * FROM (WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r)";
  odbc::Session impatient{config, {}};
  impatient.set_timeout(200ms);
  CHECK_THROWS_AS(impatient.select(endless, [](Row) {}), Outage);

  std::stop_source stop;
  odbc::Session stopped{config, stop.get_token()};
  const std::jthread stopper{[&] {
    std::this_thread::sleep_for(100ms);
    stop.request_stop();
  }};
  CHECK_THROWS_AS(stopped.select(endless, [](Row) {}), Stopped);
}

}  // namespace tailrace::test
