#include "lib/source/postgres/session.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>

namespace tailrace::postgres {
namespace {

// The table that $1 and $2 name.
constexpr std::string_view kNamedTable =
    "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
    "WHERE n.nspname = $1 AND c.relname = $2 AND c.relkind IN ('r', 'p')";

// ON DELETE and ON UPDATE are left out, because triggers see the rows that a cascade reaches.
std::vector<ForeignKey> foreign_keys_of(Connection& connection, const std::string& table_oid) {
  std::vector<ForeignKey> keys;
  for (const auto& row :
       connection.query("SELECT k.conname, n.nspname, c.relname, a.attname, p.attname FROM pg_constraint k "
                        "JOIN pg_class c ON c.oid = k.confrelid JOIN pg_namespace n ON n.oid = c.relnamespace "
                        "CROSS JOIN generate_subscripts(k.conkey, 1) part "
                        "JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = k.conkey[part] "
                        "JOIN pg_attribute p ON p.attrelid = k.confrelid AND p.attnum = k.confkey[part] "
                        "WHERE k.conrelid = $1 AND k.contype = 'f' AND NOT c.relispartition ORDER BY k.conname, part",
                        {table_oid})) {
    if (keys.empty() || keys.back().name != row.at(0))
      keys.push_back({.name = row.at(0), .parent = {row.at(1), row.at(2)}});
    keys.back().columns.push_back(row.at(3));
    keys.back().parent_columns.push_back(row.at(4));
  }
  return keys;
}

}  // namespace

Session::Session(const SourceConfig& source, const std::stop_token& stop) : connection_{source, stop} {
  connection_.execute("SET default_transaction_read_only = on");
}

// The start time is used because a standby has the same system identifier as its primary.
std::string Session::identity() {
  if (identity_.empty()) {
    const Rows rows =
        connection_.query("SELECT to_char(pg_postmaster_start_time() AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US')");
    identity_ = "started at " + rows.at(0).at(0);
  }
  return identity_;
}

// A partition is left out, because its rows are those of its parent.
std::vector<TableName> Session::list_tables() {
  std::vector<TableName> names;
  for (auto& row : connection_.query(
           "SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
           "WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^pg_' "
           "AND n.nspname <> 'information_schema' "
           "AND (n.nspname, c.relname) NOT IN (('tailrace', 'queue'), ('tailrace', 'reader')) "
           "AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT') ORDER BY 1, 2")) {
    names.push_back({std::move(row.at(0)), std::move(row.at(1))});
  }
  return names;
}

std::optional<Table> Session::describe(const TableName& name) {
  const Rows rows = connection_.query(
      fmt::format("SELECT attrelid, attname, atttypid, atttypmod, attnotnull, attgenerated <> '', "
                  "relkind = 'r' AND relhassubclass FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid "
                  "WHERE attrelid = ({}) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                  kNamedTable),
      {name.database, name.table});
  if (rows.empty()) return std::nullopt;
  if (rows[0].at(6) == "t") inherited_.insert(name);
  Table table{
      .name = name, .keys = keys_of(rows[0].at(0)), .foreign_keys = foreign_keys_of(connection_, rows[0].at(0))};
  for (const auto& row : rows) {
    Column& column =
        table.columns.emplace_back(column_of_type(connection_, std::stoul(row.at(2)), std::stoi(row.at(3))));
    column.name = row.at(1);
    column.nullable = row.at(4) == "f";
    column.generated = row.at(5) == "t";
  }
  return table;
}

// Partial indexes are left out, because they neither identify every row nor serve every join.
std::vector<Key> Session::keys_of(const std::string& table_oid) {
  std::vector<Key> keys;
  for (const auto& row : connection_.query(
           "SELECT c.relname, i.indisprimary, i.indisunique, a.attname FROM pg_index i "
           "JOIN pg_class c ON c.oid = i.indexrelid CROSS JOIN generate_series(0, i.indnkeyatts - 1) part "
           "LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[part] "
           "WHERE i.indrelid = $1 AND i.indisvalid AND i.indpred IS NULL ORDER BY c.relname, part",
           {table_oid})) {
    using enum Key::Kind;
    if (keys.empty() || keys.back().name != row.at(0))
      keys.push_back({row.at(0), row.at(1) == "t" ? primary : row.at(2) == "t" ? unique : plain});
    keys.back().parts.push_back({row.at(3)});
  }
  return keys;
}

std::vector<Column> Session::describe_query(const std::string& sql) {
  std::vector<std::tuple<std::string, Oid, int>> fields;
  connection_.describe(sql, [&](const PGresult* result) {
    for (int place = 0; place < PQnfields(result); ++place)
      fields.emplace_back(PQfname(result, place), PQftype(result, place), PQfmod(result, place));
  });
  std::vector<Column> columns;
  for (const auto& [name, type, modifier] : fields)
    columns.emplace_back(column_of_type(connection_, type, modifier)).name = name;
  return columns;
}

// A materialized view or a foreign table changes with no write that a trigger sees, so it counts as a hidden view.
std::optional<Definition> Session::describe_view(const TableName& name) {
  const Rows rows = connection_.query(
      "SELECT CASE WHEN relkind = 'v' THEN pg_get_viewdef(c.oid) END, r.xmin FROM pg_class c "
      "JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN pg_rewrite r ON ev_class = c.oid AND rulename = '_RETURN' "
      "WHERE nspname = $1 AND relname = $2 AND relkind IN ('v', 'm', 'f')",
      {name.database, name.table});
  if (rows.empty()) return std::nullopt;
  return Definition{name, rows[0].at(0), rows[0].at(1)};
}

// Functions in C, as extensions have them, are taken to be like the built-in ones.
std::optional<Definition> Session::describe_function(const TableName& name) {
  const Rows rows = connection_.query(
      "SELECT nspname, string_agg(p.xmin::text, ' ' ORDER BY p.oid) FROM pg_proc p "
      "JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_language l ON l.oid = prolang "
      "WHERE lower(proname) = $2 AND nspname <> 'pg_catalog' AND lanname NOT IN ('c', 'internal') "
      "AND (nspname = $1 OR $1 = '' AND pg_function_is_visible(p.oid)) GROUP BY 1 ORDER BY 1",
      {name.database, lower_case(name.table)});
  if (rows.empty()) return std::nullopt;
  return Definition{.name = {rows[0].at(0), name.table}, .version = rows[0].at(1)};
}

void Session::set_scope(const std::optional<std::string>& scope) {
  const std::string schema = scope.value_or("");
  if (std::exchange(scope_, scope).value_or("") == schema) return;
  connection_.execute("RESET search_path");
  if (schema.empty()) return;
  connection_.query(
      "SELECT set_config('search_path', concat_ws(', ', quote_ident($1), "
      "nullif(nullif(current_setting('search_path'), ''), '\"\"')), false)",
      {schema});
}

TableName Session::locate(const TableName& written) {
  if (!written.database.empty()) return written;
  const Rows rows = connection_.query(
      "SELECT coalesce((SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
      "WHERE c.oid = to_regclass(quote_ident($1))), current_schema())",
      {written.table});
  return {rows.at(0).at(0), written.table};
}

uint64_t Session::estimate_rows(const TableName& name) {
  const Rows rows = connection_.query(
      fmt::format("SELECT coalesce(sum(greatest(reltuples, 0)), 0)::int8 FROM pg_class WHERE relkind = 'r' AND "
                  "(oid = ({0}) OR oid IN (SELECT relid FROM pg_partition_tree(({0}))))",
                  kNamedTable),
      {name.database, name.table});
  return std::stoull(rows.at(0).at(0));
}

void Session::select(const std::string& sql, const std::function<void(Row)>& on_row) try {
  std::vector<std::pair<Column, Buffer>> fields;
  std::vector<Cell> cells;
  connection_.stream(sql, {}, [&](const PGresult* result) {
    cells.clear();
    // For a domain, the server gives the underlying type here.
    for (auto place = static_cast<int>(fields.size()); place < PQnfields(result); ++place)
      fields.emplace_back(built_in_column(PQftype(result, place), PQfmod(result, place)).value_or(Column{}), Buffer{});
    for (int place = 0; auto& [column, scratch] : fields) {
      const std::string_view printed{PQgetvalue(result, 0, place), static_cast<size_t>(PQgetlength(result, 0, place))};
      const bool is_null = PQgetisnull(result, 0, place++) != 0;
      cells.push_back(is_null ? Cell::null() : Cell::of(spell_as_cell(column, printed, scratch)));
    }
    on_row(cells);
  });
} catch (const Refusal& refusal) {
  // These codes mean that a table, a column, a type or an operator is missing. The query may have lost a race with DDL,
  // so it is retried after its table is described again.
  if (refusal.is("42P01") || refusal.is("42703") || refusal.is("42704") || refusal.is("42883"))
    throw Outage{refusal.cause()};
  // These are a subquery with several rows, a bad value, and a function that raised an error or returned nothing.
  if (scope_ && (refusal.is("21") || refusal.is("22") || refusal.is("P0") || refusal.is("2F005")))
    throw RowError{refusal.cause(), "correct the SQL or the row"};
  throw;
}

}  // namespace tailrace::postgres
