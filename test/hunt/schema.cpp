#include "test/hunt/schema.hpp"

#include <fmt/format.h>

namespace tailrace::test::hunt {

std::string comma_list(const Names& names) { return fmt::to_string(fmt::join(names, ", ")); }

std::string fill(std::string statement, const std::map<std::string, std::string>& values) {
  for (const auto& [name, value] : values) statement = replace_all(statement, fmt::format("{{{}}}", name), value);
  return statement;
}

std::string Column::definition() const {
  if (generation.empty()) return fmt::format("{} {} {}", name, type->name, nullity());
  return fmt::format("{} {} GENERATED ALWAYS AS {} {}", name, type->name, generation, storage);
}

std::string Column::sql(const std::string& value) const {
  return value == "NULL" ? value : replace_all(type->stored, "{}", value);
}

Names TableModel::column_names() const {
  Names names;
  for (const auto& column : columns) names.push_back(column.name);
  return names;
}

std::string TableModel::index_parts(const Names& names) {
  Names parts;
  for (const auto& part : names) parts.push_back(replace_all(column(part).type->indexed, "{}", part));
  return comma_list(parts);
}

const Type& Schema::relative_of(const Type& type) {
  for (;;) {
    if (const auto& other = random_.pick(dialect_.types); other.family == type.family) return other;
  }
}

// Families with many types come up more often, which favours text and its collations.
Column Schema::new_column(bool for_key) {
  const Type* type = &random_.pick(dialect_.types);
  while (for_key && type->indexed.empty()) type = &random_.pick(dialect_.types);
  if (for_key && random_.percent(20)) type = &relative_of(dialect_.types.front());

  Column column{new_column_name(), type, {}, !for_key && random_.percent(75)};
  const auto first = random_.below(type->values.size());
  for (size_t i = 0; i < std::min<size_t>(6, type->values.size()); ++i)
    column.values.push_back(type->values[(first + i) % type->values.size()]);
  return column;
}

void Schema::add_generated_column(TableModel& table) {
  auto& base = random_.pick(table.columns);
  if (!base.generation.empty()) return;
  base.is_needed = true;
  Column column{new_column_name(), base.type, base.values};
  auto expression = base.name;
  // Servers refuse to copy the types whose value hangs on the session, and an enum.
  const bool can_copy = base.type->family == "integer" || base.type->name.starts_with("VARCHAR");
  if (!can_copy || random_.percent(40)) {
    column.type = &dialect_.types.front();
    column.values = {"0", "1"};
    expression = fmt::format("CASE WHEN {} IS NULL THEN 0 ELSE 1 END", base.name);
  }
  // MariaDB stores nothing that is made of a CHAR.
  const bool is_stored = random_.percent(50) && !base.type->name.starts_with("CHAR");
  column.generation = fmt::format("({})", expression);
  column.storage = is_stored ? "STORED" : "VIRTUAL";
  table.columns.push_back(column);
}

// A foreign key is a statement of its own, because a server may refuse it and still take the table.
std::string Schema::add_reference(TableModel& table, TableModel& parent) {
  const bool is_enforced = random_.percent(55);
  const bool is_in_key = &table != &parent && table.key.size() + parent.key.size() <= 4 && random_.percent(25);
  Reference reference{parent.name, {}, parent.key};
  if (const auto& other = random_.pick(parent.columns); !is_enforced && random_.percent(30)) {
    if (!other.type->indexed.empty()) reference.theirs = {other.name};
  }
  for (const auto& name : reference.theirs) {
    auto& theirs = parent.column(name);
    theirs.is_needed = true;
    const auto* type = is_enforced || random_.percent(40) ? theirs.type : &relative_of(*theirs.type);
    Column column{new_column_name(), type, theirs.values, !is_in_key, "", true};
    reference.own.push_back(column.name);
    table.columns.push_back(std::move(column));
  }
  if (is_in_key) table.key = random_.percent(50) ? table.key + reference.own : reference.own + table.key;
  table.references.push_back(reference);

  if (!is_enforced) {
    if (random_.percent(30)) return {};
    return fmt::format("CREATE INDEX by_{} ON {} ({});\n", reference.own[0], table.name,
                       table.index_parts(reference.own));
  }
  const auto action = [&] { return is_in_key ? "CASCADE" : random_.one_of({"CASCADE", "CASCADE", "SET NULL"}); };
  const auto on_delete = action();
  return fmt::format("ALTER TABLE {} ADD FOREIGN KEY ({}) REFERENCES {} ({}) ON DELETE {} ON UPDATE {};\n", table.name,
                     comma_list(reference.own), parent.name, comma_list(reference.theirs), on_delete, action());
}

std::string Schema::partitioning(TableModel& table) {
  const auto has_prefix = [&](const std::string& name) { return table.column(name).type->indexed != "{}"; };
  table.is_partitioned = table.unique.empty() && std::ranges::none_of(table.key, has_prefix) && random_.percent(20);
  if (!table.is_partitioned) return ";";
  const bool by_range = table.column(table.key[0]).type->family == "integer" && random_.percent(70);
  return fill(random_.pick(by_range ? dialect_.range_partitions : dialect_.hash_partitions),
              {{"table", table.name}, {"key", table.key[0]}});
}

std::string Schema::add_table() {
  auto& table = tables_.emplace_back(TableModel{fmt::format("t{}", tables_.size() + 1)});
  for (auto left = random_.percent(60) ? 1 : random_.between(2, 3); left > 0; --left)
    table.key.push_back(table.columns.emplace_back(new_column(true)).name);
  for (auto left = random_.between(1, 3); left > 0; --left) table.columns.push_back(new_column(false));
  if (random_.percent(15)) table.unique = table.columns.emplace_back(new_column(true)).name;

  std::string afterwards;
  for (auto left = tables_.size() == 1 ? 0 : random_.between(1, 2); left > 0; --left) {
    auto& parent = random_.percent(10) ? table : tables_[random_.below(tables_.size() - 1)];
    afterwards += add_reference(table, parent);
  }
  while (random_.percent(35)) add_generated_column(table);

  auto text = fmt::format("CREATE TABLE {} (\n", table.name);
  for (const auto& column : table.columns) text += fmt::format("  {},\n", column.definition());
  if (!table.unique.empty()) text += fmt::format("  UNIQUE ({}),\n", table.index_parts({table.unique}));
  text += fmt::format("  PRIMARY KEY ({}))", table.index_parts(table.key));
  return text + partitioning(table) + '\n' + afterwards;
}

}  // namespace tailrace::test::hunt
