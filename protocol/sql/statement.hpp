// What a statement in the binlog does to tables.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "protocol/schema.hpp"
#include "protocol/sql/context.hpp"

namespace tailrace::sql {

// If neither `table` nor `like` is set, the definition was not understood. OR REPLACE gives a Dropped and then this.
struct Created {
  TableName name;
  bool if_not_exists = false;
  std::optional<Table> table;
  std::optional<TableName> like;  // A copy has the columns and keys, and no foreign keys.
};

struct Dropped {
  TableName name;
};

struct DatabaseDropped {
  std::string database;
};

struct Renamed {
  TableName from;
  TableName to;
};

// Any row may have been inserted, updated or deleted, with no row event.
struct RowsChanged {
  TableName name;
  std::string reason;  // Such as "TRUNCATE" or "DROP PARTITION".
};

// A view or a stored function was created, changed or dropped. A function's name is in lower case.
struct Redefined {
  TableName name;
};

struct Alteration;

// The definition changed: see apply(). An ALTER that also renames the table gives this and then a Renamed.
struct Altered {
  TableName name;
  std::shared_ptr<const Alteration> alteration;
};

// A change of rows that was logged as a statement. Through triggers, views and routines it may reach other tables too.
struct Dml {
  // Every identifier, as if it were a table: `a` in the default database, and `a`.`b` as it stands.
  std::vector<TableName> mentioned;
};

// Table DDL that could not be read. Any of these may have been changed in any way.
struct NotUnderstood {
  std::vector<TableName> mentioned;
};

using Effect =
    std::variant<Created, Dropped, DatabaseDropped, Renamed, RowsChanged, Redefined, Altered, Dml, NotUnderstood>;
// The names of the tables that the effect concerns, the old name first.
std::vector<TableName*> names_in(Effect& effect);

using Effects = std::vector<Effect>;

// Returns the effects of a statement in UTF-8, in order. There are none if it touches no permanent table, view or
// function. It accepts any text, and never throws DecodeError.
Effects parse_statement(std::string_view sql, const Context& context);

struct ColumnRename {
  std::string from;
  std::string to;

  bool operator==(const ColumnRename&) const = default;
};

struct AlterResult {
  Table table;
  std::vector<std::string> changed;  // By new name: columns whose value in an existing row may now read differently.
  std::vector<std::string> dropped;  // By old name.
  std::vector<ColumnRename> renamed;
};

// Returns the table after the change, or nothing if the result is not certain. Write sql::apply, or argument-dependent
// lookup may find std::apply too.
std::optional<AlterResult> apply(const Altered& altered, const Table& before);

}  // namespace tailrace::sql
