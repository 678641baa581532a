#include "lib/source/derived_tables.hpp"

#include <fmt/core.h>

#include "lib/document/object_plan.hpp"
#include "lib/source/query.hpp"
#include "lib/source/sql_text.hpp"
#include "lib/source/structure_reader.hpp"

namespace tailrace {
namespace {

// `fill(Table&, Derivation&)` may throw SetupError, which becomes the refusal.
std::shared_ptr<const Table> derive(Database& database, const TableName& name, const std::string& scope, auto&& fill) {
  Table table{name};
  Derivation derivation{scope};
  try {
    database.set_scope(scope);
    fill(table, derivation);
  } catch (const SetupError& mistake) {
    derivation.refusal = {mistake.cause(), mistake.remedy()};
  }
  database.set_scope(std::nullopt);
  table.derivation = std::make_shared<const Derivation>(std::move(derivation));
  return std::make_shared<const Table>(std::move(table));
}

SqlText enclosed_text(const Database& database, const std::string& sql, const TableName& table, const std::string& at) {
  const SqlText text{sql, database.dialect()};
  if (!text.is_enclosed()) {
    throw SetupError{at + ": the SQL has a semicolon, or parentheses that do not match",
                     "give one expression or one SELECT"};
  }
  return text.for_table(table, [&](std::string_view name) { return database.quote(name); });
}

std::vector<Column> columns_of(Database& database, const std::string& select, const std::string& at) try {
  return database.describe_query(select);
} catch (const SetupError& refusal) {
  throw SetupError{fmt::format("{}: the server refuses the query: {}", at, refusal.cause()), refusal.remedy()};
}

void key_by_id(Table& table, const Rule& rule) {
  if (rule.id.empty()) {
    throw SetupError{fmt::format("{}: {} is a view, and so has no key", rule.origin.at("table"), table.name.text()),
                     "name the columns that tell its rows apart in `id`"};
  }
  Key key{"PRIMARY", Key::Kind::primary};
  for (const std::string& name : rule.id) {
    Column& column = table.columns[find_column(table, name, rule.origin, "id")];
    if ((column.type == Type::enumeration || column.type == Type::set) && column.labels.empty()) {
      throw SetupError{fmt::format("{}: {} sorts by labels that a result does not tell", rule.origin.at("id"), name),
                       "select it as text, with CAST"};
    }
    column.nullable = false;
    key.parts.push_back({column.name});
  }
  table.keys.push_back(std::move(key));
}

// The value that :sql_last_value starts at. It has the tracking column's type, which only the query's result tells.
std::string first_last_value(Database& database, const Rule& rule, const SqlText& text) {
  std::exception_ptr first_refusal;
  for (const char* guess : {"NULL", "0", "TIMESTAMP '1970-01-01 00:00:00'"}) {
    Table result{{rule.database.text, rule.table.text}};
    try {
      result.columns = columns_of(database, text.with({{kLastValue, guess}}), line_of_rows(rule));
    } catch (const SetupError&) {
      if (!first_refusal) first_refusal = std::current_exception();
      continue;
    }
    const Column& column =
        result.columns[find_column(result, rule.poll.tracking_column, rule.poll.origin, "tracking_column")];
    const bool is_moment = column.type == Type::datetime || column.type == Type::timestamp;
    const auto* const first = column.type == Type::date ? "1970-01-01" : is_moment ? "1970-01-01 00:00:00" : "0";
    return database.literal(column, first).value_or(guess);
  }
  std::rethrow_exception(first_refusal);
}

// The query for all its rows, whatever :sql_last_value is.
std::string whole_query(Database& database, const Rule& rule, const TableName& name) {
  const SqlText text = enclosed_text(database, rule.query, name, line_of_rows(rule));
  if (!text.parameters().contains(kLastValue)) return text.with();
  if (text.is_limited()) {
    throw SetupError{line_of_rows(rule) + ": the query's limit would hide rows from a backfill or a reconcile",
                     "remove it, as tailrace reads in pages by itself"};
  }
  return text.without_lower_bounds().with({{kLastValue, first_last_value(database, rule, text)}});
}

}  // namespace

std::string line_of_rows(const Rule& rule) {
  if (rule.query.empty()) return rule.origin.at("table");
  return rule.origin.at(rule.origin.key_lines.contains("query_file") ? "query_file" : "query");
}

std::shared_ptr<const Table> derive_rows(Database& database, const Rule& rule, const TableName& name,
                                         const TableFinder& stored) {
  return derive(database, name, scope_of(rule, name), [&](Table& table, Derivation& derivation) {
    derivation.select =
        rule.query.empty() ? "SELECT * FROM " + database.relation(name) : whole_query(database, rule, name);
    StructureReader reader{database, stored, derivation};
    try {
      table.columns = columns_of(database, derivation.select, line_of_rows(rule));
      key_by_id(table, rule);
    } catch (const SetupError&) {
      // The names are needed to notice the DDL that mends the query.
      reader.read_query(table);
      throw;
    }
    reader.read_query(table);
  });
}

std::shared_ptr<const Table> derive_expressions(Database& database, const Shape& shape, const Table& table,
                                                const std::string& scope, const TableFinder& stored) {
  const auto fill = [&](Table& result, Derivation& derivation) {
    if (table.derivation && table.derivation->refusal)
      throw SetupError{table.derivation->refusal->cause, table.derivation->refusal->remedy};
    std::vector<const Computed*> fields;
    for (const Computed& field : shape.computed) {
      if (field.sql.empty()) continue;
      fields.push_back(&field);
      derivation.expressions.push_back(enclosed_text(database, field.sql, table.name, field.at).with());
    }
    const std::string filter_line = shape.origin.at("where_sql");
    if (!shape.where_sql.empty())
      derivation.filter = enclosed_text(database, shape.where_sql, table.name, filter_line).with();
    StructureReader{database, stored, derivation}.read_expressions(table);

    // In a WHERE, the server refuses what would span several rows: an aggregate, a window or a set of results.
    const std::string from = Aliased{database, table, database.quote(table.name.table)}.from();
    for (size_t at = 0; at < fields.size(); ++at) {
      const auto select =
          fmt::format("SELECT ({0}) AS v FROM {1} WHERE ({0}) IS NULL", derivation.expressions[at], from);
      result.columns.push_back(columns_of(database, select, fields[at]->at).at(0));
      result.columns.back().name = fields[at]->column;
    }
    if (!derivation.filter.empty())
      columns_of(database, fmt::format("SELECT 1 AS v FROM {} WHERE ({})", from, derivation.filter), filter_line);
  };
  return derive(database, name_of_expressions(shape, table.name, scope), scope, fill);
}

std::string ids_for_row(const Database& database, const Derivation& watch, const Table& watched,
                        const std::map<std::string, std::string>& values) {
  const SqlText text{watch.select, database.dialect()};
  const Aliased row{database, watched, "watched"};
  std::map<std::string, std::string> constants;
  for (const std::string& name : text.parameters()) {
    const auto place = watched.find(name);
    if (!place) continue;
    const Column& column = watched.columns[*place];
    const auto value = values.find(column.name);
    const auto literal = value != values.end() ? database.literal(column, value->second) : std::nullopt;
    // This NULL has the column's type, which PostgreSQL needs to choose an operator.
    constants[name] = literal.value_or(fmt::format("SELECT {} FROM {} WHERE 1 = 0", row.column(*place), row.from()));
  }
  return text.with(constants);
}

std::shared_ptr<const Table> derive_ids(Database& database, const WatchedTable& watch, const Table& watched,
                                        const std::string& scope) {
  return derive(database, name_of_ids(watch, watched.name, scope), scope, [&](Table& table, Derivation& derivation) {
    const SqlText text = enclosed_text(database, watch.ids, watched.name, watch.origin.at("ids"));
    derivation.select = text.with();
    derivation.relations = {watched.name};
    query::Read read{watched.name};
    for (const std::string& name : text.parameters())
      read.columns.insert(watched.columns[find_column(watched, name, watch.origin, "ids")].name);
    derivation.structure.reads.push_back(std::move(read));
    table.columns = columns_of(database, ids_for_row(database, derivation, watched, {}), watch.origin.at("ids"));
  });
}

}  // namespace tailrace
