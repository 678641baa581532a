// Random tables, and what the generator remembers of them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "test/hunt/dialect.hpp"
#include "test/hunt/random.hpp"

namespace tailrace::test::hunt {

struct Column {
  std::string name;  // No two tables share one.
  const Type* type = nullptr;
  Names values;  // The few that writes choose from, so that they meet.
  bool nullable = true;
  std::string generation;  // The expression of a generated column.
  bool is_needed = false;  // A rule or another column names it, so it keeps its name.
  std::string storage;     // Of a generated column.

  std::string nullity() const { return nullable ? "NULL" : "NOT NULL"; }
  std::string definition() const;
  std::string sql(const std::string& value) const;
};

// Columns of a table that hold the values of `parent`'s.
struct Reference {
  std::string parent;
  Names own;
  Names theirs;
};

// Literals by column.
using Row = std::map<std::string, std::string>;

struct TableModel {
  std::string name;
  std::vector<Column> columns;
  Names key;
  std::string unique;  // A column that could be the key, if there is one.
  std::vector<Reference> references;
  bool is_partitioned = false;
  bool key_is_needed = false;
  // What was inserted. A statement may have failed, so these are only likely to exist.
  std::vector<Row> rows;

  Column& column(const std::string& wanted) { return *std::ranges::find(columns, wanted, &Column::name); }
  Names column_names() const;
  // The list of a PRIMARY KEY or an index.
  std::string index_parts(const Names& names);
};

class Schema {
 public:
  Schema(const Dialect& dialect, Random& random) : dialect_(dialect), random_(random) {}

  // Adds a table, and returns the statements that create it.
  std::string add_table();
  Column new_column(bool for_key);
  std::string new_column_name() { return 'c' + std::to_string(++columns_made_); }
  const Type& relative_of(const Type& type);

  std::vector<TableModel>& tables() { return tables_; }
  TableModel& table(const std::string& name) { return *std::ranges::find(tables_, name, &TableModel::name); }

 private:
  void add_generated_column(TableModel& table);
  std::string add_reference(TableModel& table, TableModel& parent);
  std::string partitioning(TableModel& table);

  const Dialect& dialect_;
  Random& random_;
  std::vector<TableModel> tables_;
  int columns_made_ = 0;
};

std::string comma_list(const Names& names);
// Replaces each `{name}` in a dialect's statement.
std::string fill(std::string statement, const std::map<std::string, std::string>& values);

}  // namespace tailrace::test::hunt
