#pragma once

#include <string>

#include "test/hunt/schema.hpp"

namespace tailrace::test::hunt {

// Random writes and DDL. The server may refuse any of them, as for a duplicate key, which is a case too.
class Statements {
 public:
  Statements(const Dialect& dialect, Schema& schema, Random& random)
      : dialect_(dialect), schema_(schema), random_(random) {}

  std::string insert(TableModel& table);
  // More rows than the first page of a scan holds.
  std::string insert_many(TableModel& table);
  std::string write();
  std::string transaction();
  std::string ddl();

 private:
  std::string value(const Column& column);
  Row new_row(TableModel& table);
  Column& writable_column(TableModel& table);
  std::string some_rows(TableModel& table);
  std::string with_row(const std::string& statement, TableModel& table);
  std::string with_column(const std::string& statement, TableModel& table, const Column& column);
  std::string replace_key(TableModel& table);

  const Dialect& dialect_;
  Schema& schema_;
  Random& random_;
};

}  // namespace tailrace::test::hunt
