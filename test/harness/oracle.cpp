// The documents that a table should give. The server does the decoding, so no code is shared with the product.
#include <fmt/format.h>

#include <cstring>
#include <map>

#include "test/harness/source.hpp"

namespace tailrace::test {
namespace {

// How the values of a type are asked for, and what the answer stands for.
struct Reading {
  std::string_view expression;
  Json (*convert)(const std::string&);
};

struct OracleColumn {
  std::string name;
  Reading reading;

  std::string quoted() const { return '`' + replace_all(name, "`", "``") + '`'; }
  std::string select() const { return fmt::format(fmt::runtime(reading.expression), quoted()); }
};

template <Json::Precision precision>
Json as_number(const std::string& text) {
  return {.kind = Json::Kind::number, .text = text, .precision = precision};
}

Json as_string(const std::string& text) { return {Json::Kind::string, text}; }

Json as_json(const std::string& text) { return Json::parse(text); }

Json as_date(const std::string& text) {
  using namespace std::chrono;
  const auto part = [&](size_t at) { return std::stoi(text.substr(at)); };
  return (year{part(0)} / part(5) / part(8)).ok() ? as_string(text) : Json{};
}

Json as_labels(const std::string& text) {
  Json labels{Json::Kind::array};
  for (const auto& label : split(text, ',')) labels.items.push_back(as_string(label));
  return labels;
}

Json as_floats(const std::string& bytes) {
  Json floats{Json::Kind::array};
  for (size_t at = 0; at < bytes.size(); at += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, &bytes[at], sizeof value);
    floats.items.push_back(as_number<Json::Precision::as_float>(fmt::to_string(value)));
  }
  return floats;
}

// MariaDB's own REPLACE takes quadratic time.
Json as_one_line(const std::string& text) {
  std::string line = text;
  std::erase(line, '\n');
  return as_string(line);
}

constexpr Reading kText{"CONVERT({} USING utf8mb4)", as_string};
constexpr Reading kBytes{"TO_BASE64({})", as_one_line};

Reading reading_of(const std::string& type) {
  using enum Json::Precision;
  static const std::map<std::string_view, Reading> readings{
      {"tinyint smallint mediumint int bigint decimal year", {"CONCAT({} + 0)", as_number<digits>}},
      {"bit", {"CONCAT(CAST({} AS UNSIGNED))", as_number<digits>}},
      // Adding a double makes the server print every digit.
      {"float", {"CONCAT({} + 0e0)", as_number<as_float>}},
      // MySQL cuts the longest of them short, but not in JSON.
      {"double",
       {"IF(CONCAT({0} + 0e0) + 0e0 <=> {0}, CONCAT({0} + 0e0), CONCAT(JSON_EXTRACT(JSON_ARRAY({0}), '$[0]')))",
        as_number<as_double>}},
      {"date", {"CONCAT({})", as_date}},
      {"datetime timestamp", {"CONCAT(REPLACE({}, ' ', 'T'), 'Z')", as_date}},
      {"set", {kText.expression, as_labels}},
      {"json", {kText.expression, as_json}},
      {"binary varbinary tinyblob blob mediumblob longblob", kBytes},
      {"vector", {"{}", as_floats}},
      {"geometry point linestring polygon multipoint multilinestring multipolygon geomcollection geometrycollection",
       {"CONVERT(ST_AsGeoJSON({}) USING utf8mb4)", as_json}}};
  for (const auto& [types, reading] : readings) {
    if (contains(fmt::format(" {} ", types), ' ' + type + ' ')) return reading;
  }
  return kText;
}

std::string id_expression(const std::vector<OracleColumn>& key) {
  std::vector<std::string> parts;
  for (const auto& column : key) {
    const bool is_bytes = column.reading.expression == kBytes.expression;
    const auto part = is_bytes ? fmt::format("LOWER(HEX({}))", column.quoted()) : column.select();
    parts.push_back(key.size() == 1 ? part : fmt::format("REPLACE(REPLACE({}, '%', '%25'), ':', '%3A')", part));
  }
  return fmt::format("IF(LENGTH({0}) BETWEEN 1 AND 512, {0}, CONCAT('sha256:', SHA2({0}, 256)))",
                     fmt::format("CONCAT_WS(':', {})", fmt::join(parts, ", ")));
}

// A row for each column: its name, its type, and its place in the primary key or the unique key that stands in for one.
Table describe(const Mysql& server, const std::string& database, const std::string& table) {
  return server.sql(fmt::format(R"(
      SELECT HEX(column_name), data_type, IF(column_key = 'PRI', COALESCE(
        (SELECT seq_in_index FROM information_schema.statistics s
         WHERE {0} AND index_name = 'PRIMARY' AND s.column_name = c.column_name), ordinal_position), 0)
      FROM information_schema.columns c WHERE {0} ORDER BY ordinal_position)",
                                fmt::format("table_schema = '{}' AND table_name = '{}'", database, table)));
}

// Each expression gives JSON as text. Times are taken to have six fraction digits.
std::string_view postgres_expression(const std::string& type) {
  static const std::map<std::string_view, std::string_view> expressions{
      {"bpchar", "to_json({0}::text)"},
      {"bit", "to_json({0}::bigint)"},
      {"bytea", "to_json(replace(encode({0}, 'base64'), chr(10), ''))"},
      {"time", "to_json(to_char({0}, 'HH24:MI:SS.US'))"},
      {"timestamp", R"(to_json(to_char({0}, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')))"},
      {"timestamptz", R"(to_json(to_char({0} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')))"}};
  const auto found = expressions.find(type);
  return found == expressions.end() ? "to_json({0})" : found->second;
}

}  // namespace

std::string unhex(const std::string& hex) {
  const auto digit = [](char c) { return c <= '9' ? c - '0' : (c | ' ') - 'a' + 10; };
  std::string bytes(hex.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<char>(digit(hex[2 * i]) * 16 + digit(hex[2 * i + 1]));
  return bytes;
}

std::vector<ColumnReading> Mysql::columns(const std::string& database, const std::string& table) const {
  std::vector<ColumnReading> columns;
  for (const auto& row : describe(*this, database, table)) {
    const auto reading = reading_of(row.at(1));
    auto id = reading.expression;
    if (id == kBytes.expression) id = "LOWER(HEX({0}))";
    // This is the shortest spelling of a FLOAT of up to six digits.
    if (row.at(1) == "float") id = "CONCAT({0})";
    columns.push_back({unhex(row.at(0)), std::stoi(row.at(2)), fmt::format("HEX({})", reading.expression),
                       fmt::format("HEX({})", id), reading.convert});
  }
  return columns;
}

std::vector<ColumnReading> Postgres::columns(const std::string& database, const std::string& table) const {
  const auto query = fmt::format(R"(
      SELECT attname, typname, COALESCE(array_position(indkey::int2[], attnum) + 1, 0)
      FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
        LEFT JOIN pg_index ON indrelid = attrelid AND indisprimary
      WHERE attrelid = to_regclass('{}') AND attnum > 0 AND NOT attisdropped ORDER BY attnum)",
                                 table);
  const auto in_hex = [](std::string_view text) {
    return fmt::format("COALESCE(encode(convert_to(({})::text, 'UTF8'), 'hex'), 'NULL')", text);
  };
  std::vector<ColumnReading> columns;
  for (const auto& row : sql(query, database)) {
    const auto json = postgres_expression(row.at(1));
    const auto id = row.at(1) == "bytea" ? "encode({0}, 'hex')" : fmt::format("{} #>> ARRAY[]::text[]", json);
    columns.push_back({row.at(0), std::stoi(row.at(2)), in_hex(json), in_hex(id), as_json});
  }
  return columns;
}

Documents Mysql::documents(const std::string& database, const std::string& table, const std::string& where) const {
  std::vector<OracleColumn> columns;
  std::map<int, OracleColumn> key_by_place;
  std::string cells;
  for (const auto& row : describe(*this, database, table)) {
    const auto& column = columns.emplace_back(OracleColumn{unhex(row.at(0)), reading_of(row.at(1))});
    if (const int place = std::stoi(row.at(2)); place > 0) key_by_place.emplace(place, column);
    cells += fmt::format(", HEX({})", column.select());
  }
  if (key_by_place.empty()) throw std::runtime_error("the oracle finds no table with a key named " + table);
  std::vector<OracleColumn> key;
  std::vector<std::string> order;
  order.reserve(key_by_place.size());
  for (const auto& [place, column] : key_by_place) order.push_back(key.emplace_back(column).quoted());

  Documents documents;
  const auto query = fmt::format("SET time_zone = '+00:00'; SELECT HEX({}){} FROM `{}` WHERE {} ORDER BY {}",
                                 id_expression(key), cells, table, where, fmt::join(order, ", "));
  for (const auto& row : sql(query, database)) {
    auto& document = documents.emplace_back(Document{unhex(row.at(0)), {Json::Kind::object}});
    for (size_t i = 0; i < columns.size(); ++i) {
      if (row.at(i + 1) != "NULL") document.source.set(columns[i].name, columns[i].reading.convert(unhex(row[i + 1])));
    }
  }
  return documents;
}

// PostgreSQL's own JSON of a row is the document for numbers, text, booleans, dates, arrays and JSON.
// A test of other types states what it expects.
Documents Postgres::documents(const std::string& database, const std::string& table, const std::string& where) const {
  std::vector<std::string> key;
  for (const auto& row : sql(fmt::format(R"(
      SELECT quote_ident(attname) FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
      WHERE indrelid = '{}'::regclass AND indisprimary ORDER BY array_position(indkey::int2[], attnum))",
                                         table),
                             database)) {
    key.push_back(row.at(0));
  }
  Documents documents;
  const auto query = fmt::format("SELECT concat_ws(':', {0}), to_jsonb(r.*) FROM {1} r WHERE {2} ORDER BY {0}",
                                 fmt::join(key, ", "), table, where);
  for (const auto& row : sql(query, database)) {
    auto& document = documents.emplace_back(Document{row.at(0), Json::parse(row.at(1))});
    std::erase_if(document.source.items, [](const Json& field) { return field.kind == Json::Kind::null; });
  }
  return documents;
}

}  // namespace tailrace::test
