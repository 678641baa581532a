#include "lib/source/mysql/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "lib/base/log.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/json/write.hpp"
#include "protocol/sql/create_table.hpp"
#include "protocol/sql/quote.hpp"

namespace tailrace::mysql {
namespace {

bool is_one_of(uint16_t code, std::initializer_list<uint16_t> codes) { return std::ranges::count(codes, code) > 0; }

bool consists_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == text.npos;
}

std::string hex_literal(std::string_view bytes) {
  Buffer digits;
  json::append_hex(bytes, digits);
  return fmt::format("X'{}'", digits.view());
}

std::string text_literal(std::string_view text) { return "_utf8mb4 " + hex_literal(text); }

std::optional<std::string> exact_number(std::string_view text) {
  const auto digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (!consists_of(digits, "0123456789.") || std::ranges::count(digits, '.') > 1 || digits == ".") return std::nullopt;
  return std::string{text};
}

template <typename Float>
std::optional<std::string> float_number(std::string_view text) {
  Float value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return fmt::format("{:.17e}", static_cast<double>(value));
}

// ENUM and SET sort by their numbers, but compare with a string by their labels.
std::optional<std::string> label_number(const Column& column, std::string_view text) {
  uint64_t number = 0;
  const auto place_of = [&](std::string_view label) {
    return std::ranges::find(column.labels, label) - column.labels.begin();
  };
  if (column.type == Type::enumeration) {
    if (place_of(text) < std::ssize(column.labels)) return std::to_string(place_of(text) + 1);
    return text.empty() ? std::optional<std::string>{"0"} : std::nullopt;
  }
  while (!text.empty()) {
    const auto label = text.substr(0, text.find(','));
    if (place_of(label) == std::ssize(column.labels)) return std::nullopt;
    number |= uint64_t{1} << place_of(label);
    text.remove_prefix(std::min(label.size() + 1, text.size()));
  }
  return std::to_string(number);
}

}  // namespace

Session::Session(const SourceConfig& source, const std::stop_token& stop)
    : source_{source}, stop_{stop}, connection_{source, stop} {
  // Long keys sort by all of their length, and no default of the server's may cut a result short.
  query(
      "SET time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES', sql_quote_show_create = 1, autocommit = 1, "
      "max_sort_length = 8192, sql_select_limit = 18446744073709551615, sql_big_selects = 1, lock_wait_timeout = 20");
  query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
  // Only a rule's query names tables without their database, and it is the one to fail if there is none.
  if (source.mode != SourceConfig::Mode::poll || source.database.empty()) return;
  try {
    connection_.query("USE " + sql::quote_name(source.database));
  } catch (const ServerError& refusal) {
    log::debug("there is no default database: {}", refusal.what());
  }
}

void Session::explain(const ServerError& refusal) const {
  // A query may lose a race with DDL, and does better once its table is described again.
  if (is_one_of(refusal.code, {error_number::kNoDatabase, error_number::kNoColumn, error_number::kNoTable,
                               error_number::kDefinitionChanged}))
    throw Outage{refusal.what()};
  const bool is_denied = is_one_of(refusal.code, {error_number::kDatabaseDenied, error_number::kTableDenied,
                                                  error_number::kColumnDenied, error_number::kNeedsPrivilege});
  throw SetupError{refusal.what(), !is_denied ? "mend that on the server"
                                              : fmt::format("run GRANT {} TO '{}'",
                                                            refusal.code == error_number::kNeedsPrivilege
                                                                ? "REPLICATION SLAVE, REPLICATION CLIENT ON *.*"
                                                                : "SELECT ON " + quote(source_.database) + ".*",
                                                            source_.user)};
}

Rows Session::query(std::string_view sql) try { return connection_.query(sql); } catch (const ServerError& refusal) {
  explain(refusal);
}

void Session::select(const std::string& sql, const std::function<void(Row)>& on_row) try {
  connection_.query(barrier_ == Barrier::locking_reads ? sql + " LOCK IN SHARE MODE" : sql, on_row);
} catch (const ServerError& refusal) {
  explain(refusal);
}

std::string Session::variable(std::string_view name) try {
  return connection_.query(fmt::format("SELECT @@global.{}", name)).at(0).at(0).value_or("");
} catch (const ServerError& refusal) {
  if (refusal.code != error_number::kNoVariable) explain(refusal);
  return {};
}

Rows Session::binlog_status() {
  return query(!mariadb() && version() >= 80200 ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
}

std::vector<TableName> Session::list_tables() {
  std::vector<TableName> names;
  for (auto& row :
       query("SELECT table_schema, table_name FROM information_schema.tables WHERE table_type IN ('BASE TABLE', "
             "'SYSTEM VERSIONED') AND table_schema NOT IN ('mysql', 'sys', 'performance_schema')")) {
    names.push_back({row.at(0).value_or(""), row.at(1).value_or("")});
  }
  return names;
}

std::optional<Table> Session::describe(const TableName& name) try {
  // MySQL 5.7.20 crashes when SHOW CREATE TABLE meets a view that the user may only select from.
  if (!mariadb() && version() < 80000 && catalog_entry(name, "table_type") == "VIEW") return std::nullopt;
  const Rows rows = connection_.query("SHOW CREATE TABLE " + sql::quote(name));
  if (rows.at(0).size() != 2) return std::nullopt;  // A view.
  Table table = sql::parse_create_table(rows[0][1].value_or(""), {.database = name.database, .mariadb = mariadb()});
  table.name = name;
  return table;
} catch (const ServerError& refusal) {
  // Without a grant, the server does not say whether there is such a table.
  if (!is_one_of(refusal.code, {error_number::kNoDatabase, error_number::kNoTable, error_number::kDatabaseDenied,
                                error_number::kTableDenied}))
    explain(refusal);
  return std::nullopt;
} catch (const DecodeError& error) {
  throw SetupError{fmt::format("the definition of {} cannot be read: {}", name.text(), error.what()),
                   "leave that table out of the rules"};
}

std::vector<Column> Session::describe_query(const std::string& sql) try {
  std::vector<Column> columns;
  for (const auto& column : connection_.query(fmt::format("SELECT * FROM ({}\n) q LIMIT 0", sql), [](Row) {}))
    columns.push_back(column.as_column());
  return columns;
} catch (const ServerError& refusal) {
  throw SetupError{refusal.what(), "correct the query"};
}

std::optional<std::string> Session::catalog_entry(const TableName& name, std::string_view column) {
  const Rows rows =
      query(fmt::format("SELECT {} FROM information_schema.tables WHERE table_schema = {} AND table_name = {}", column,
                        text_literal(name.database), text_literal(name.table)));
  return rows.empty() ? std::nullopt : rows[0].at(0);
}

uint64_t Session::estimate_rows(const TableName& name) {
  return std::stoull(catalog_entry(name, "table_rows").value_or("0"));
}

std::string Session::quote(std::string_view name) const { return sql::quote_name(name); }

std::string Session::relation(const TableName& name) const { return sql::quote(name); }

std::string Session::selection(const Column& column, const std::string& reference) const {
  // As it is, a FLOAT prints six digits, and a DOUBLE(m,d) only d decimals.
  return column.type == Type::float32 || column.type == Type::float64 ? reference + " * 1e0" : reference;
}

std::optional<std::string> Session::literal(const Column& column, std::string_view text) const {
  switch (column.type) {
    case Type::integer:
    case Type::year:
    case Type::decimal: return exact_number(text);
    case Type::float32: return float_number<float>(text);
    case Type::float64: return float_number<double>(text);
    case Type::enumeration:
    case Type::set: return label_number(column, text);
    case Type::bit: {
      uint64_t number = 0;
      for (const char byte : text) number = number << 8 | static_cast<uint8_t>(byte);
      return std::to_string(number);
    }
    case Type::binary:
    case Type::geometry:
    case Type::vector: return hex_literal(text);
    case Type::text:
    case Type::json: {
      if (!json::is_utf8(text)) return std::nullopt;
      if (column.charset.empty() || column.charset == "utf8mb4") return text_literal(text);
      // Left to the server, text that the character set lacks would be an error.
      const auto converted = fmt::format("CONVERT({} USING {})", text_literal(text), quote(column.charset));
      return column.collation.empty() ? converted : converted + " COLLATE " + quote(column.collation);
    }
    default:
      if (!consists_of(text, "0123456789abcdefABCDEF:.- ")) return std::nullopt;
      return fmt::format("'{}'", text);
  }
}

}  // namespace tailrace::mysql
