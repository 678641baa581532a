#include "lib/source/mysql/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/log.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/json/write.hpp"
#include "protocol/sql/create_table.hpp"
#include "protocol/sql/lexer.hpp"
#include "protocol/sql/quote.hpp"

namespace tailrace::mysql {
namespace {

bool is_one_of(uint16_t code, std::initializer_list<uint16_t> codes) { return std::ranges::count(codes, code) > 0; }

// Returns an empty string if this user may not see it.
std::string select_of_view(Connection& connection, const TableName& name) try {
  const std::string create = connection.query("SHOW CREATE VIEW " + sql::quote(name)).at(0).at(1).value_or("");
  const std::string before_select = sql::quote_name(name.table) + " AS ";
  const size_t at = create.find(before_select);
  if (at == std::string::npos) return "";
  std::string_view select = std::string_view{create}.substr(at + before_select.size());
  for (const std::string_view option : {" WITH CASCADED CHECK OPTION", " WITH LOCAL CHECK OPTION"}) {
    if (select.ends_with(option)) select.remove_suffix(option.size());
  }
  return std::string{select};
} catch (const ServerError&) {
  return "";
}

// If a function's result is too long, the server truncates it or returns NULL, and only warns.
void refuse_truncated_result(Connection& connection) {
  constexpr std::string_view kCutByGroupConcat = "1260";
  constexpr std::string_view kLargerThanPacket = "1301";
  for (const auto& warning : connection.query("SHOW WARNINGS")) {
    if (warning.at(1) != kCutByGroupConcat && warning.at(1) != kLargerThanPacket) continue;
    throw RowError{"the server truncated a value: " + warning.at(2).value_or(""),
                   "make the value shorter, or raise max_allowed_packet on the server"};
  }
}

}  // namespace

Session::Session(const SourceConfig& source, const std::stop_token& stop)
    : source_{source}, stop_{stop}, connection_{source, stop} {
  // Long keys must sort by their whole length, and no server default may cut a result short.
  query(
      "SET time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES', sql_quote_show_create = 1, autocommit = 1, "
      "max_sort_length = 8192, sql_select_limit = 18446744073709551615, sql_big_selects = 1, lock_wait_timeout = 2");
  // MariaDB would turn a long IN list into a table, whose column types differ from those of the compared columns.
  if (mariadb() && version() >= 100318) query("SET in_predicate_conversion_threshold = 0");
  query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
}

void Session::set_scope(const std::optional<std::string>& scope) {
  runs_user_sql_ = scope.has_value();
  if (!scope) return;
  if (!default_database_) {
    query("SET SESSION TRANSACTION READ ONLY");
    // At 1 GiB, the length of a GROUP_CONCAT overflows in MySQL 5.7.
    query("SET group_concat_max_len = 268435456");
  }
  const std::string& database = scope->empty() ? source_.database : *scope;
  if (default_database_ == database) return;
  default_database_ = database;
  try {
    if (!database.empty()) connection_.query("USE " + sql::quote_name(database));
  } catch (const ServerError& refusal) {
    // The user's SQL may do without a default database, and reports the error if it does not.
    log::debug("there is no default database: {}", refusal.what());
    query("USE information_schema");
  }
}

TableName Session::locate(const TableName& written) {
  if (!folds_names_) folds_names_ = variable("lower_case_table_names") != "0";
  const TableName name{written.database.empty() ? default_database_.value_or("") : written.database, written.table};
  return *folds_names_ ? in_lower_case(name) : name;
}

Session::Session(const Server& server, const std::stop_token& stop) : Session{server.source, stop} {
  require_same_server(server.identity, identity());
}

std::string Session::identity() try {
  if (identity_.empty()) identity_ = identity_of(connection_);
  return identity_;
} catch (const ServerError& refusal) {
  explain(refusal);
}

void Session::await_commits() {
  if (source_.mode != SourceConfig::Mode::binlog) return;
  if (!barrier_) barrier_.emplace(*this, stop_);
  barrier_->pass();
}

void Session::explain(const ServerError& refusal) const {
  // A query may lose a race with DDL. It is retried after its table is described again.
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

std::vector<std::map<std::string, std::string>> Session::query_by_name(std::string_view sql) try {
  std::vector<std::vector<std::string>> rows;
  const auto columns = connection_.query(sql, [&](Row row) {
    auto& values = rows.emplace_back();
    for (const Cell& cell : row) values.emplace_back(cell.text);
  });
  std::vector<std::map<std::string, std::string>> named(rows.size());
  for (size_t at = 0; at < rows.size(); ++at) {
    for (size_t place = 0; place < columns.size(); ++place) named[at][columns[place].name] = rows[at].at(place);
  }
  return named;
} catch (const ServerError& refusal) {
  explain(refusal);
}

void Session::select(const std::string& sql, const std::function<void(Row)>& on_row) {
  if (!barrier_ || !barrier_->needs_locking_reads()) return run_select(sql, on_row);
  if (!runs_user_sql_) return run_select(sql + " LOCK IN SHARE MODE", on_row);
  // That clause does not reach into subqueries and views, but this isolation level does.
  query("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE");
  query("START TRANSACTION");
  try {
    run_select(sql, on_row);
  } catch (const RowError&) {
    query("ROLLBACK");
    throw;
  }
  query("COMMIT");
}

void Session::run_select(const std::string& sql, const std::function<void(Row)>& on_row) {
  for (bool has_rows = false;;) {
    try {
      connection_.query(sql, [&](Row row) {
        has_rows = true;
        on_row(row);
      });
      if (runs_user_sql_) refuse_truncated_result(connection_);
      return;
    } catch (const ServerError& refusal) {
      if (runs_user_sql_ && is_caused_by_values(refusal.code))
        throw RowError{refusal.what(), "correct the SQL or the row"};
      if (refusal.code != error_number::kOutOfSortMemory || has_rows || !grow_sort_buffer()) explain(refusal);
    }
  }
}

// A sort needs room for several whole rows, and MySQL includes their JSON and spatial values.
bool Session::grow_sort_buffer() {
  constexpr uint64_t kLargestBytes = uint64_t{16} << 30;
  const uint64_t bytes = std::stoull(query("SELECT @@sort_buffer_size").at(0).at(0).value_or("0"));
  if (bytes >= kLargestBytes) return false;
  query(fmt::format("SET sort_buffer_size = {}", bytes * 4));
  return query("SELECT @@sort_buffer_size").at(0).at(0) != std::to_string(bytes);
}

std::string Session::variable(std::string_view name) try {
  return connection_.query(fmt::format("SELECT @@global.{}", name)).at(0).at(0).value_or("");
} catch (const ServerError& refusal) {
  if (refusal.code != error_number::kNoVariable) explain(refusal);
  return {};
}

TableName Session::in_lower_case(const TableName& name) {
  const auto lower = [&](const std::string& text) {
    if (sql::is_ascii(text) || !json::is_utf8(text)) return lower_case(text);
    return query(fmt::format("SELECT LOWER(CONVERT({} USING utf8))", sql::text_literal(text)))
        .at(0)
        .at(0)
        .value_or(text);
  };
  return {lower(name.database), lower(name.table)};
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
  // A result names only the collation that its text is sent in, so ask for the real ones.
  std::string collations = "COUNT(*)";
  for (const Column& column : columns)
    collations += column.type == Type::text ? fmt::format(", COLLATION(MIN(q.{}))", quote(column.name)) : ", NULL";
  const Rows told = connection_.query(fmt::format("SELECT {} FROM ({}\n) q WHERE 1 = 0", collations, sql));
  for (size_t place = 0; place < columns.size(); ++place) {
    const std::string collation = told.at(0).at(place + 1).value_or("");
    if (collation != "binary") columns[place].collation = collation;
  }
  return columns;
} catch (const ServerError& refusal) {
  throw SetupError{refusal.what(), "correct the query"};
}

// Without SHOW VIEW, the definition is empty.
std::optional<Definition> Session::describe_view(const TableName& name) {
  for (auto& row : query(fmt::format("SELECT table_schema, table_name, view_definition FROM information_schema.views "
                                     "WHERE table_schema = {} AND table_name = {}",
                                     sql::text_literal(name.database), sql::text_literal(name.table)))) {
    if (row.at(0) != name.database || row.at(1) != name.table) continue;
    const std::string select = row.at(2).value_or("");
    // MariaDB's catalog also hides it if SELECT and SHOW VIEW were granted at different levels.
    return Definition{name, select.empty() && mariadb() ? select_of_view(connection_, name) : select};
  }
  return std::nullopt;
}

// Only a stored function can be called with a database. The catalog lists only those that this user may call, and a
// view may call others.
std::optional<Definition> Session::describe_function(const TableName& name) {
  const TableName located = locate(name);
  const Rows rows =
      query(fmt::format("SELECT last_altered FROM information_schema.routines WHERE routine_type = "
                        "'FUNCTION' AND routine_schema = {} AND LOWER(routine_name) = {}",
                        sql::text_literal(located.database), sql::text_literal(lower_case(name.table))));
  if (rows.empty() && name.database.empty()) return std::nullopt;
  return Definition{.name = located, .version = rows.empty() ? "" : rows[0].at(0).value_or("")};
}

std::optional<std::string> Session::catalog_entry(const TableName& name, std::string_view column) {
  const Rows rows =
      query(fmt::format("SELECT {} FROM information_schema.tables WHERE table_schema = {} AND table_name = {}", column,
                        sql::text_literal(name.database), sql::text_literal(name.table)));
  return rows.empty() ? std::nullopt : rows[0].at(0);
}

uint64_t Session::estimate_rows(const TableName& name) {
  return std::stoull(catalog_entry(name, "table_rows").value_or("0"));
}

}  // namespace tailrace::mysql
