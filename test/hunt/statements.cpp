#include "test/hunt/statements.hpp"

#include <fmt/format.h>

#include "test/harness/workload.hpp"

namespace tailrace::test::hunt {

std::string Statements::value(const Column& column) {
  return column.nullable && random_.percent(15) ? "NULL" : random_.pick(column.values);
}

Row Statements::new_row(TableModel& table) {
  Row row;
  for (const auto& column : table.columns) row[column.name] = value(column);
  for (const auto& reference : table.references) {
    auto& parents = schema_.table(reference.parent).rows;
    if (parents.empty()) continue;
    const auto& parent = random_.pick(parents);
    // The columns that keep their own value may still equal the parent's, under their collation.
    for (size_t i = 0; i < reference.own.size(); ++i) {
      if (random_.percent(70)) row[reference.own[i]] = parent.at(reference.theirs[i]);
    }
  }
  return row;
}

Column& Statements::writable_column(TableModel& table) {
  for (;;) {
    if (auto& column = random_.pick(table.columns); column.generation.empty()) return column;
  }
}

std::string Statements::some_rows(TableModel& table) {
  const auto& row = random_.pick(table.rows);
  Names tests;
  for (const auto& name : random_.percent(70) ? table.key : Names{random_.pick(table.key)}) {
    const auto& column = table.column(name);
    const auto known = row.find(name);
    const auto literal = column.sql(known == row.end() ? value(column) : known->second);
    tests.push_back(fmt::format("{} {} {}", name, random_.percent(85) ? "=" : ">=", literal));
  }
  return fmt::to_string(fmt::join(tests, " AND "));
}

std::string Statements::with_column(const std::string& statement, TableModel& table, const Column& column) {
  return fill(statement, {{"table", table.name},
                          {"keys", table.index_parts(table.key)},
                          {"column", column.name},
                          {"definition", column.definition()},
                          {"generation", column.generation},
                          {"type", column.type->name},
                          {"nullity", column.nullity()}}) +
         '\n';
}

std::string Statements::with_row(const std::string& statement, TableModel& table) {
  const auto row = new_row(table);
  table.rows.push_back(row);
  Names names;
  Names values;
  for (const auto& column : table.columns) {
    if (!column.generation.empty()) continue;
    names.push_back(column.name);
    values.push_back(column.sql(row.at(column.name)));
  }
  return with_column(fill(statement, {{"names", comma_list(names)}, {"values", comma_list(values)}}), table,
                     writable_column(table));
}

std::string Statements::insert(TableModel& table) {
  return with_row("INSERT INTO {table} ({names}) VALUES ({values});", table);
}

std::string Statements::insert_many(TableModel& table) {
  const auto row = new_row(table);
  Names names;
  Names values;
  for (const auto& column : table.columns) {
    if (!column.generation.empty()) continue;
    const bool must_vary = column.name == table.unique || std::ranges::count(table.key, column.name) > 0;
    names.push_back(column.name);
    values.push_back(must_vary && !column.type->series.empty() ? column.type->series : column.sql(row.at(column.name)));
  }
  return fill(dialect_.insert_many, {{"table", table.name},
                                     {"names", comma_list(names)},
                                     {"values", comma_list(values)},
                                     {"numbers", replace_all(sequence(150), "\n", " ")}}) +
         '\n';
}

std::string Statements::write() {
  auto& table = random_.pick(schema_.tables());
  const auto roll = random_.below(100);
  if (roll < 20) return insert(table);
  if (roll < 35) return with_row(random_.pick(dialect_.upserts), table);
  const auto rows = some_rows(table);
  if (roll < 52) return fmt::format("DELETE FROM {} WHERE {};\n", table.name, rows);
  const auto& column = roll < 67 ? table.column(random_.pick(table.key)) : writable_column(table);
  return fmt::format("UPDATE {} SET {} = {} WHERE {};\n", table.name, column.name, column.sql(value(column)), rows);
}

std::string Statements::transaction() {
  std::string text = "BEGIN;\n";
  for (auto left = random_.between(2, 4); left > 0; --left) {
    text += random_.percent(20) ? "SAVEPOINT s;\n" + write() + "ROLLBACK TO SAVEPOINT s;\n" : write();
  }
  return text + (random_.percent(75) ? "COMMIT;\n" : "ROLLBACK;\n");
}

std::string Statements::replace_key(TableModel& table) {
  table.key = random_.sample(table.key, table.key.size());
  const auto& column = writable_column(table);
  if (!column.nullable && !column.type->indexed.empty() && std::ranges::count(table.key, column.name) == 0)
    table.key.push_back(column.name);
  return with_column(dialect_.replace_key, table, column);
}

std::string Statements::ddl() {
  auto& table = random_.pick(schema_.tables());
  auto& column = writable_column(table);
  const bool is_free =
      !column.is_needed && column.name != table.unique && std::ranges::count(table.key, column.name) == 0;
  const auto roll = random_.below(100);
  if (table.is_partitioned && random_.percent(50))
    return with_column(random_.pick(dialect_.partition_changes), table, column);
  if (auto& last = table.columns.back(); contains(last.generation, "THEN 0 ELSE 1") && random_.percent(30)) {
    last.generation = replace_all(last.generation, "THEN 0 ELSE 1", "THEN 1 ELSE 0");
    return with_column(dialect_.replace_generation, table, last);
  }
  if (roll < 35) {
    column.type = &schema_.relative_of(*column.type);
    return with_column(random_.pick(dialect_.retypes), table, column);
  }
  if (roll < 45 && !table.key_is_needed) return replace_key(table);
  if (roll < 55) {
    const auto& added = table.columns.emplace_back(schema_.new_column(false));
    const auto initial = added.nullable ? "" : " DEFAULT " + added.sql(added.values[0]);
    return fmt::format("ALTER TABLE {} ADD {}{};\n", table.name, added.definition(), initial);
  }
  if (roll < 65 && is_free) {
    const auto name = schema_.new_column_name();
    auto statement = with_column(fill(dialect_.rename_column, {{"name", name}}), table, column);
    column.name = name;
    return statement;
  }
  if (roll < 75 && is_free) {
    auto statement = with_column("ALTER TABLE {table} DROP COLUMN {column};", table, column);
    table.columns.erase(table.columns.begin() + (&column - table.columns.data()));
    return statement;
  }
  return with_column(random_.pick(dialect_.table_changes), table, column);
}

}  // namespace tailrace::test::hunt
