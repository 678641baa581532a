// What tailrace knows of a table, whichever source it came from.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace {

struct TableName {
  std::string database;  // On PostgreSQL, the schema.
  std::string table;

  std::string text() const { return database.empty() ? table : database + "." + table; }
  bool operator==(const TableName&) const = default;
  auto operator<=>(const TableName&) const = default;
};

// Pairs of a column of the outer table and the column of the inner one that equals it.
using JoinColumns = std::vector<std::pair<std::string, std::string>>;

// One step from a table to a related one.
struct Hop {
  TableName table;
  JoinColumns on;

  bool operator==(const Hop&) const = default;
  auto operator<=>(const Hop&) const = default;
};

// Types that share a spelling (see Cell) and a form in the document.
enum class Type : uint8_t {
  integer,
  year,
  bit,
  decimal,
  float32,
  float64,
  date,
  datetime,
  timestamp,
  time,
  text,
  binary,
  enumeration,
  set,
  json,
  geometry,
  vector,
  uuid,
  inet4,
  inet6,
  boolean,  // PostgreSQL only.
};

struct Column {
  std::string name;
  Type type = Type::text;
  std::string sql_type;  // The server's own name for it, in lower case and bare: "mediumint", "varchar", "point".
  uint32_t length = 0;   // Characters, bytes, bits, declared digits or VECTOR dimensions; 1 for TINYINT(1); else 0.
  uint8_t scale = 0;     // Digits after the point, for a time or a number that declares them.
  bool is_unsigned = false;
  bool nullable = true;
  bool generated = false;
  bool array = false;               // PostgreSQL only.
  std::string charset;              // Of text, ENUM and SET.
  std::vector<std::string> labels;  // Of ENUM and SET, in UTF-8.
  std::optional<uint32_t> srid;
  std::string collation;  // Empty if it is the character set's default, or unknown.
  bool auto_increment = false;

  bool operator==(const Column&) const = default;
};

struct KeyPart {
  std::string column;  // Empty for an expression.
  uint32_t prefix_length = 0;
  bool descending = false;

  bool operator==(const KeyPart&) const = default;
};

struct Key {
  enum class Kind : uint8_t { primary, unique, plain };

  std::string name;
  Kind kind = Kind::plain;
  std::vector<KeyPart> parts;

  bool operator==(const Key&) const = default;
};

struct ForeignKey {
  enum class Action : uint8_t { none, cascade, set_null };

  std::string name;
  std::vector<std::string> columns;
  TableName parent;
  std::vector<std::string> parent_columns;
  Action on_delete = Action::none;
  Action on_update = Action::none;

  bool passes_changes_on() const { return on_delete != Action::none || on_update != Action::none; }
  bool operator==(const ForeignKey&) const = default;
};

struct Derivation;

struct Table {
  TableName name;
  std::vector<Column> columns;
  std::vector<Key> keys;
  std::vector<ForeignKey> foreign_keys;
  std::string charset;            // The default for new columns.
  bool system_versioned = false;  // MariaDB keeps and logs its old rows too.
  std::string collation;          // The default for new columns; may be empty, like a column's.
  // Set if the server computes the rows with a SELECT, and stores none.
  std::shared_ptr<const Derivation> derivation;

  // The column's place. An exact match wins; otherwise letter case is ignored, as MySQL ignores it.
  std::optional<size_t> find(std::string_view column) const;
  // Whether the key identifies each row: it is unique, and all its columns are NOT NULL.
  bool identifies_rows(const Key& key) const;
  // The primary key, else the first key that identifies rows, else null.
  const Key* row_key() const;
  // The places of the key's columns.
  std::vector<size_t> places(const Key& key) const;

  bool operator==(const Table& other) const;
};

// Returns the same string for two columns that compare text in the same way.
std::string collation_of(const Column& column);

// Compares ASCII letters without regard to case.
bool equal_ignoring_case(std::string_view a, std::string_view b);
std::string lower_case(std::string_view text);

}  // namespace tailrace
