// What a statement asks of a table's definition. CREATE TABLE is an alteration of an empty table.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "protocol/sql/column_type.hpp"
#include "protocol/sql/lexer.hpp"
#include "protocol/sql/statement.hpp"

namespace tailrace::sql {

// `conditional` is IF EXISTS or IF NOT EXISTS, whichever the clause takes.
struct Alteration {
  struct ColumnClause {
    std::optional<std::string> replaces;  // CHANGE and MODIFY have it, ADD does not.
    ColumnDefinition definition;
    bool first = false;
    std::optional<std::string> after;
    bool conditional = false;
  };
  struct KeyClause {
    Key key;  // With no name, the server picks one.
    bool conditional = false;
    bool implicit = false;  // Made for a foreign key, and added only if no other key serves that.
  };
  struct ForeignKeyClause {
    ForeignKey key;
    bool conditional = false;
  };
  enum class Object : uint8_t { column, key, foreign_key, constraint };
  // Renames the object, or drops it if there is no new name.
  struct NameClause {
    Object object;
    std::string name;
    std::optional<std::string> new_name;
    bool conditional = false;
  };

  std::vector<ColumnClause> columns;
  std::vector<KeyClause> keys;
  std::vector<ForeignKeyClause> foreign_keys;
  std::vector<NameClause> names;
  Encoding default_encoding;
  Encoding conversion;
  bool system_versioned = false;

  // If true, rows are logged and decoded in the same way before and after, and the same keys identify them.
  bool only_adds_plain_indexes() const {
    return columns.empty() && foreign_keys.empty() && names.empty() && !conversion.given() && !system_versioned &&
           std::ranges::all_of(keys, [](const KeyClause& clause) { return clause.key.kind == Key::Kind::plain; });
  }
};

// Throws DecodeError if the alteration does not fit the table.
AlterResult alter(const Table& before, const Alteration& alteration);

// The part of alter() that sets the keys and foreign keys, once `result` has its columns.
void alter_keys(const Table& before, const Alteration& alteration, AlterResult& result);

}  // namespace tailrace::sql
