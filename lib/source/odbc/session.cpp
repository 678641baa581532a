#include "lib/source/odbc/session.hpp"

#include "lib/config/odbc_source.hpp"
#include "lib/document/number.hpp"

namespace tailrace::odbc {
namespace {

using Question = CatalogQuery::Kind;

// The places of values in the results of ODBC's catalog functions. Each starts with a catalog, a schema and a table.
constexpr size_t kTableName = 2, kTableType = 3;
constexpr size_t kColumnName = 3, kTypeCode = 4, kTypeName = 5, kColumnSize = 6, kDigits = 8, kNullable = 10;
constexpr size_t kPlaceInKey = 4;
constexpr size_t kHasRepeats = 3, kIndexName = 5, kIndexedColumn = 8, kCardinality = 10, kIndexFilter = 12;
constexpr size_t kChild = 4, kChildColumn = 7, kPlaceInForeignKey = 8, kForeignKeyName = 11;

int64_t number_of(const std::string& text) { return parse_number<int64_t>(text).value_or(0); }

bool is_table(const std::vector<std::string>& row) {
  return row.at(kTableType) == "TABLE" || row.at(kTableType) == "BASE TABLE" ||
         row.at(kTableType) == "PARTITIONED TABLE";
}

}  // namespace

Session::Session(const Config& config, const std::stop_token& stop)
    : config_{config}, connection_{config.source, stop} {
  dialect_ = &choose_dialect(config.source.dialect, connection_.product());
  connection_.use_dialect(*dialect_);
  for (const std::string_view setting : dialect_->session_settings) execute(setting);
  if (dialect_->current_schema.empty()) return;
  connection_.select(std::string{dialect_->current_schema},
                     [&](const Values& row) { own_schema_ = swap_case(*dialect_, row.at(0).value_or("")); });
}

void Session::execute(std::string_view sql) {
  connection_.select(std::string{sql}, [](const Values&) {});
}

void Session::select(const std::string& sql, const std::function<void(Row)>& on_row) {
  std::vector<Cell> cells;
  connection_.select(sql, [&](const Values& values) {
    cells.clear();
    for (const auto& value : values) cells.push_back(value ? Cell::of(*value) : Cell::null());
    on_row(cells);
  });
}

std::string Session::schema_in(const std::vector<std::string>& row, size_t first) const {
  return swap_case(*dialect_, row.at(first + (dialect_->calls_schemas_catalogs ? 0 : 1)));
}

// A driver takes some names as patterns, and ignores others, so its answer is narrowed to the exact ones.
Session::Rows Session::ask(Question kind, const TableName& name) {
  const std::string& schema = schema_of(name.database);
  CatalogQuery query{.kind = kind, .table = swap_case(*dialect_, name.table)};
  (dialect_->calls_schemas_catalogs ? query.catalog : query.schema) = swap_case(*dialect_, schema);
  // A server that has schemas, and no current one, has no table in the default schema.
  if (name.database == config::kDefaultSchema && schema.empty() && !dialect_->current_schema.empty()) return {};
  Rows rows = connection_.ask(query);
  const size_t first = kind == Question::foreign_keys ? kChild : 0;
  std::erase_if(rows, [&](const auto& row) {
    return (!schema.empty() && schema_in(row, first) != schema) ||
           (!query.table.empty() && row.at(first + kTableName) != query.table);
  });
  return rows;
}

std::vector<TableName> Session::list_tables() {
  std::set<std::string> databases;
  for (const Rule& rule : config_.rules) databases.insert(rule.database.pattern ? "" : rule.database.text);
  std::set<TableName> names;
  for (const std::string& database : databases) {
    for (const auto& row : ask(Question::tables, {database, ""})) {
      if (is_table(row))
        names.insert({database.empty() ? schema_in(row) : database, swap_case(*dialect_, row.at(kTableName))});
    }
  }
  return {names.begin(), names.end()};
}

// Whatever else can be read, such as a synonym or a materialized view, counts as a view.
std::optional<Definition> Session::describe_view(const TableName& name) {
  const Rows rows = ask(Question::tables, name);
  return rows.empty() || is_table(rows.front()) ? std::nullopt : std::optional{Definition{name}};
}

std::optional<Table> Session::describe(const TableName& name) {
  const Rows listed = ask(Question::tables, name);
  if (listed.empty() || !is_table(listed.front())) return std::nullopt;
  if (listed.size() > 1)
    throw SetupError{"several schemas have a table " + name.table, "name one with the rule's `database`"};
  Table table{name};
  for (const auto& row : ask(Question::columns, name)) {
    table.columns.push_back(
        column_of(*dialect_, {row.at(kColumnName), static_cast<int>(number_of(row.at(kTypeCode))), row.at(kTypeName),
                              number_of(row.at(kColumnSize)), number_of(row.at(kDigits))}));
    table.columns.back().nullable = row.at(kNullable) != "0";
  }
  if (table.columns.empty()) return std::nullopt;
  if (dialect_->is_loosely_typed) add_generated_columns(table);
  table.keys = keys_of(table);
  table.foreign_keys = foreign_keys_of(name);
  with_primary_key_.erase(name);
  if (table.keys.empty() || table.keys.front().kind != Key::Kind::primary) return table;
  // SQLite calls the columns of a primary key nullable. An unknown server may not enforce the key.
  for (const size_t place : table.places(table.keys.front())) table.columns[place].nullable = false;
  if (!dialect_->is_standard()) with_primary_key_.insert(name);
  return table;
}

// SQLite's driver does not list them, but a SELECT returns them.
void Session::add_generated_columns(Table& table) {
  const auto selected = connection_.columns_of(fmt::format("SELECT * FROM {} WHERE 1 = 0", relation(table.name)));
  for (size_t place = 0; place < selected.size(); ++place) {
    const Column column = column_of(*dialect_, selected[place]);
    if (!table.find(column.name))
      table.columns.insert(table.columns.begin() + static_cast<long>(std::min(place, table.columns.size())), column);
  }
}

// PostgreSQL's driver lists the INCLUDE columns of a primary key after the key's own.
void Session::drop_included_columns(const TableName& name, Key& primary_key) {
  const auto sql =
      fmt::format("SELECT indnkeyatts FROM pg_index WHERE indisprimary AND indrelid = CAST({} AS regclass)",
                  literal(Column{.type = Type::text}, relation(name)).value_or("NULL"));
  select(sql, [&](Row row) {
    primary_key.parts.resize(
        std::min(primary_key.parts.size(), static_cast<size_t>(number_of(std::string{row[0].text}))));
  });
}

std::vector<Key> Session::keys_of(const Table& table) {
  // An index may hold an expression, whose part has no column.
  const auto part = [&](const std::string& reported) {
    const std::string name = swap_case(*dialect_, reported);
    return KeyPart{std::ranges::count(table.columns, name, &Column::name) > 0 ? name : ""};
  };
  std::vector<Key> keys;
  Rows primary = ask(Question::primary_key, table.name);
  std::ranges::stable_sort(primary, {}, [](const auto& row) { return number_of(row.at(kPlaceInKey)); });
  Key primary_key{"PRIMARY", Key::Kind::primary};
  for (const auto& row : primary) primary_key.parts.push_back(part(row.at(kColumnName)));
  if (dialect_->tokens == query::Dialect::postgresql && primary.size() > 1)
    drop_included_columns(table.name, primary_key);
  if (!primary.empty() && std::ranges::count(primary_key.parts, KeyPart{}) == 0) keys.push_back(primary_key);

  std::map<std::string, Key> indexes;
  for (const auto& row : ask(Question::indexes, table.name)) {
    if (row.at(kIndexName).empty() || !row.at(kIndexFilter).empty()) continue;
    const Key empty{row.at(kIndexName), row.at(kHasRepeats) == "0" ? Key::Kind::unique : Key::Kind::plain};
    indexes.try_emplace(empty.name, empty).first->second.parts.push_back(part(row.at(kIndexedColumn)));
  }
  for (auto& [name, key] : indexes) {
    if (key.parts != primary_key.parts) keys.push_back(std::move(key));
  }
  return keys;
}

// They serve only to propose embeds, so a driver that lacks the function does no harm.
std::vector<ForeignKey> Session::foreign_keys_of(const TableName& name) try {
  std::vector<ForeignKey> keys;
  for (const auto& row : ask(Question::foreign_keys, name)) {
    const std::string schema = schema_in(row);
    const bool is_beside_it = schema == schema_of(name.database) || schema_of(name.database).empty();
    const TableName parent{is_beside_it ? name.database : schema, swap_case(*dialect_, row.at(kTableName))};
    if (number_of(row.at(kPlaceInForeignKey)) == 1) keys.push_back({.name = row.at(kForeignKeyName), .parent = parent});
    const auto key = std::find_if(keys.rbegin(), keys.rend(), [&](const ForeignKey& each) {
      return each.name == row.at(kForeignKeyName) && each.parent == parent;
    });
    if (key == keys.rend()) continue;
    key->columns.push_back(swap_case(*dialect_, row.at(kChildColumn)));
    key->parent_columns.push_back(swap_case(*dialect_, row.at(kColumnName)));
  }
  return keys;
} catch (const SetupError&) {
  return {};
}

uint64_t Session::estimate_rows(const TableName& name) {
  int64_t most = 0;
  for (const auto& row : ask(Question::indexes, name)) most = std::max(most, number_of(row.at(kCardinality)));
  return static_cast<uint64_t>(most);
}

std::vector<Column> Session::describe_query(const std::string& sql) {
  const std::string select = without_rows(sql);
  auto reported = connection_.columns_of(select);
  if (dialect_->is_loosely_typed) add_types_of_casts(select, reported);
  std::vector<Column> columns;
  columns.reserve(reported.size());
  for (const ReportedColumn& column : reported) columns.push_back(column_of(*dialect_, column));
  return columns;
}

// SQLite calls every expression text. Only a table made from the result shows the type of a CAST. That table is
// private to this session, and outside the database's file.
void Session::add_types_of_casts(const std::string& select, std::vector<ReportedColumn>& columns) {
  execute("CREATE TEMP TABLE tailrace_result AS " + select);
  const auto made = connection_.columns_of("SELECT * FROM temp.tailrace_result");
  execute("DROP TABLE temp.tailrace_result");
  for (size_t place = 0; place < columns.size(); ++place) {
    if (column_of(*dialect_, columns[place]).type == Type::text) columns[place].type_name = made.at(place).type_name;
  }
}

}  // namespace tailrace::odbc
