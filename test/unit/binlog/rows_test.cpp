#include "protocol/binlog/rows.hpp"

#include <fmt/core.h>

#include <functional>
#include <map>

#include "protocol/json/write.hpp"
#include "test/catch.hpp"
#include "test/unit/binlog/fixtures.hpp"

namespace tailrace::binlog {
namespace {

using Fields = std::vector<std::string>;

Column& column_of(Table& table, std::string_view name) { return table.columns.at(table.find(name).value_or(-1)); }

// The tables of a fixture with FULL metadata, with what a map cannot tell put in by hand.
struct SchemaHistory : Handler {
  explicit SchemaHistory(const std::string& name) {
    replay(name, *this);
    if (!mariadb) return;
    const Column id = tables["hashed"].columns.at(0);
    Column n = id;
    n.name = "n";
    tables["versioned"] = {.columns = {id, n}, .system_versioned = true};
    tables["old_times"].columns = {id,
                                   {.name = "dt", .type = Type::datetime},
                                   {.name = "ts", .type = Type::timestamp},
                                   {.name = "t", .type = Type::time}};
    tables["hashed"].keys.push_back({"body", Key::Kind::unique, {{"body"}}});
    column_of(tables["own_types"], "uuid").type = Type::uuid;
    column_of(tables["own_types"], "inet4").type = Type::inet4;
    column_of(tables["own_types"], "inet6").type = Type::inet6;
  }
  void* table_map(const TableMap& map) override {
    tables[std::string(map.table)] = table_from(map);
    definitions[std::string(map.table)] = map.definition;
    mariadb = map.mariadb;
    return nullptr;
  }
  TableMap map_of(const std::string& table) const { return {.definition = definitions.at(table), .mariadb = mariadb}; }

  std::map<std::string, Table> tables;
  std::map<std::string, std::string> definitions;
  bool mariadb = false;
};

// Makes a cell, or a field of the client's output, comparable with the other.
std::string normal_form(const Column& column, std::string_view text) {
  if (column.type == Type::float32) return fmt::format("{}", std::strtof(std::string(text).c_str(), nullptr));
  if (column.type == Type::float64) return fmt::format("{}", std::strtod(std::string(text).c_str(), nullptr));
  return std::string(text);
}

// Applies the changes to copies of the tables.
struct Replica : Handler {
  explicit Replica(SchemaHistory& schemas) : schemas(schemas) {}

  void* table_map(const TableMap& map) override {
    name = map.table;
    const Table& table = schemas.tables.at(name);
    std::vector<size_t> all;
    while (all.size() < table.columns.size()) all.push_back(all.size());
    auto made = RowDecoder::make(map, table, all);
    REQUIRE(made.misfit.empty());
    CHECK(made.decoder->fits(map));
    decoder = std::move(made.decoder);
    return this;
  }
  void rows(void*, const RowsEvent& event) override {
    decoder->open(event);
    while (const auto change = decoder->next()) {
      if (!change->before.empty()) CHECK(contents.erase(key_of(change->before)) == 1);
      if (!change->after.empty()) CHECK(contents.emplace(key_of(change->after), fields_of(change->after)).second);
    }
  }

  std::string key_of(Row row) const { return name + " " + std::string(row[0].text); }
  Fields fields_of(Row row) const {
    Fields fields;
    for (const Column& column : schemas.tables.at(name).columns) {
      const Cell& cell = row[fields.size()];
      fields.push_back(cell.has_value() ? normal_form(column, cell.text) : cell.known() ? "NULL" : "unknown");
    }
    return fields;
  }

  SchemaHistory& schemas;
  std::string name;
  std::unique_ptr<RowDecoder> decoder;
  std::map<std::string, Fields> contents;
};

std::string selected_value(const Column& column, std::string_view field) {
  if (field == "NULL") return "NULL";
  if (field.starts_with("0x")) return from_hex(std::string(field.substr(2)));
  std::string text;
  for (size_t at = 0; at < field.size(); ++at) {
    const char letter = field[at] == '\\' ? field[++at] : '\0';
    text += letter == 'n' ? '\n' : letter == 't' ? '\t' : field[at];
  }
  Buffer minified;
  if (column.type == Type::json && json::append_minified(text, minified)) text = minified.view();
  return normal_form(column, text);
}

std::map<std::string, Fields> selected_rows(const std::string& name, const SchemaHistory& schemas) {
  std::map<std::string, Fields> rows;
  std::istringstream lines(fixture(name + ".tsv"));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream in(line);
    std::string table;
    std::getline(in, table, '\t');
    Fields fields;
    for (const Column& column : schemas.tables.at(table).columns) {
      std::string field;
      std::getline(in, field, '\t');
      fields.push_back(selected_value(column, field));
    }
    rows[table + " " + fields[0]] = fields;
  }
  return rows;
}

// One column of one inserted row, from a map with no optional metadata.
Cell::State state_of(const Column& column, const std::string& definition_hex, const std::string& value_hex) {
  const std::string definition = from_hex(definition_hex);
  const std::string image = '\0' + from_hex(value_hex);
  const auto made = RowDecoder::make({.definition = definition}, {.columns = {column}}, std::vector<size_t>{0});
  REQUIRE(made.decoder);
  made.decoder->open({.column_count = 1, .after_columns = "\x01", .images = image});
  const auto change = made.decoder->next();
  return change ? change->after[0].state : Cell::State::null;
}

}  // namespace

TEST_CASE("a binlog gives the rows that a SELECT gives, whatever its metadata") {
  const std::string name = GENERATE("mysql-types", "mariadb-types");
  const std::string metadata = GENERATE("", "-minimal");
  SchemaHistory schemas(name);
  Replica replica(schemas);
  replay(name + metadata, replica);
  const auto expected = selected_rows(name, schemas);
  CHECK(replica.contents.size() == expected.size());
  for (const auto& [key, fields] : expected) {
    CAPTURE(name, metadata, key);
    CHECK(replica.contents[key] == fields);
  }
}

TEST_CASE("a map with names describes its table") {
  SchemaHistory schemas(GENERATE("mysql-types", "mariadb-types"));
  Table& table = schemas.tables["strings"];
  CHECK(table.name.text() == "shop.strings");
  CHECK(column_of(table, "id") == Column{.name = "id", .type = Type::integer, .sql_type = "int", .nullable = false});
  CHECK(column_of(table, "c100") == Column{.name = "c100", .sql_type = "char", .length = 100, .charset = "utf8mb4"});
  CHECK(column_of(table, "vb") == Column{.name = "vb", .type = Type::binary, .sql_type = "varbinary", .length = 300});
  CHECK(column_of(table, "t3").sql_type == "mediumtext");
  CHECK(column_of(table, "place").sql_type == "point");
  CHECK(column_of(table, "e").labels == Fields{"a", "é", "it's"});
}

TEST_CASE("a table that contradicts the map gets a reason and no decoder") {
  SchemaHistory schemas("mysql-types");
  const auto misfit = [&](const std::string& name, const char* column, const std::function<void(Column&)>& change) {
    Table table = schemas.tables[name];
    change(column_of(table, column));
    const auto made = RowDecoder::make(schemas.map_of(name), table, {});
    CHECK_FALSE(made.decoder);
    return made.misfit.substr(made.misfit.find("` ") + 2);
  };
  CHECK(misfit("numbers", "i4", [](Column& c) { c.name = "x"; }) == "is named `i4`");
  CHECK(misfit("numbers", "i4", [](Column& c) { c.sql_type = "bigint"; }) == "is int and not bigint");
  CHECK(misfit("numbers", "u4", [](Column& c) { c.is_unsigned = false; }) == "is unsigned");
  CHECK(misfit("numbers", "d1", [](Column& c) { c.scale = 3; }) == "is decimal(5,2) and not decimal(5,3)");
  CHECK(misfit("times", "dt4", [](Column& c) { c.scale = 3; }) == "is datetime(4) and not datetime(3)");
  CHECK(misfit("strings", "v63", [](Column& c) { c.length = 60; }) == "is varchar(63) and not varchar(60)");
  CHECK(misfit("strings", "t2", [](Column& c) { c.charset = "latin1"; }) == "is in utf8mb4 and not latin1");
  CHECK(misfit("strings", "e", [](Column& c) { std::swap(c.labels[0], c.labels[1]); }) == "has other labels");
  CHECK(misfit("strings", "s", [](Column& c) { c.labels.pop_back(); }) == "has another number of labels");

  CHECK(RowDecoder::make(schemas.map_of("times"), schemas.tables["numbers"], {}).misfit ==
        "the binlog has 14 columns and not 21");
  CHECK(RowDecoder::make({.definition = from_hex("01 63 00 00")}, {}, {}).misfit == "column type 99 is not known");
}

TEST_CASE("MariaDB's hidden columns are allowed only where the table explains them") {
  SchemaHistory full("mariadb-types");
  auto& tables = full.tables;
  tables["hashed"].keys.clear();
  tables["versioned"].system_versioned = false;
  CHECK(RowDecoder::make(full.map_of("hashed"), tables["hashed"], {}).decoder);
  CHECK_FALSE(RowDecoder::make(full.map_of("versioned"), tables["versioned"], {}).decoder);
  const std::string nameless = from_hex("03 03fc08 01 02 00");
  CHECK_FALSE(RowDecoder::make({.definition = nameless, .mariadb = true}, tables["hashed"], {}).decoder);

  column_of(tables["old_times"], "dt").scale = 3;
  CHECK_THAT(RowDecoder::make(full.map_of("old_times"), tables["old_times"], {}).misfit, ContainsSubstring("5.3"));
}

TEST_CASE("a value that is not certain stays unknown") {
  using enum Cell::State;
  const std::string text = "01 fc 01 01 00";
  CHECK(state_of({.sql_type = "tinytext", .charset = "utf8mb4"}, text, "02 c3a9") == value);
  CHECK(state_of({.sql_type = "tinytext", .charset = "utf8mb4"}, text, "02 c328") == unknown);
  CHECK(state_of({.sql_type = "tinytext", .charset = "martian"}, text, "01 61") == unknown);

  const Column choice{.type = Type::enumeration, .sql_type = "enum", .charset = "utf8mb4", .labels = {"a", "?"}};
  CHECK(state_of(choice, "01 fe 02 f701 00", "01") == value);
  CHECK(state_of(choice, "01 fe 02 f701 00", "02") == unknown);
  CHECK(state_of(choice, "01 fe 02 f701 00", "03") == unknown);

  CHECK(state_of({.type = Type::float32, .sql_type = "float"}, "01 04 01 04 00", "0000c07f") == unknown);
  CHECK(state_of({.type = Type::decimal, .length = 2}, "01 f6 02 0200 00", "e4") == unknown);
}

TEST_CASE("a thin update tells which columns it assigned, and unwanted columns stay unknown") {
  const std::string definition = from_hex("03 01 01 f2 01 04 00");
  const Column tiny{.type = Type::integer, .sql_type = "tinyint"};
  const Table table{.columns = {tiny, tiny, {.type = Type::vector, .sql_type = "vector", .length = 2}}};
  const auto decoder = RowDecoder::make({.definition = definition}, table, std::vector<size_t>{0, 2}).decoder;
  const std::string images = from_hex("00 07  00 09 04000000 0000803f  00 08");
  decoder->open({.kind = RowsEvent::Kind::update,
                 .column_count = 3,
                 .before_columns = "\xf9",
                 .after_columns = "\x06",
                 .images = images});

  const Change change = decoder->next().value_or(Change{});
  CHECK(std::ranges::equal(change.before, std::vector<Cell>{Cell::of("7"), {}, {}}));
  CHECK(std::ranges::equal(change.after, std::vector<Cell>{Cell::of("7"), {}, Cell::of(from_hex("0000803f"))}));
  CHECK_FALSE(decoder->assigned(0));
  CHECK(decoder->assigned(1));
  CHECK_THROWS_WITH(decoder->next(), ContainsSubstring("cut short"));
  CHECK_THROWS_WITH(decoder->open({.column_count = 2}), ContainsSubstring("2 columns"));
}

}  // namespace tailrace::binlog
