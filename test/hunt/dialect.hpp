// What differs between servers, as tables of types and statements.
#pragma once

#include <string>
#include <vector>

#include "test/hunt/scenario.hpp"

namespace tailrace::test::hunt {

struct Type {
  // The types of one family can be joined, and altered into each other.
  std::string family;
  std::string name;
  // Literals, as a rule's `where` spells them. Neighbours are alike, so that a few in a row make hard cases.
  Names values;
  // A distinct value for each `n` from 1 to 150, if the type has as many.
  std::string series;
  // The SQL that makes a column or a value compare as docs/types.md says. With none, `where` can test only for NULL.
  std::string compared = "{}";
  std::string stored = "{}";   // The SQL for a value.
  std::string indexed = "{}";  // The column as a part of a key. With none, it can be in no key.
};

// In statements, {table} is the table, {key} the first column of its key, and {column} and {type} are a column's.
struct Dialect {
  std::vector<Type> types;
  std::string prelude;
  // Each of these lists gives one choice to a case.
  std::vector<Names> sessions;
  std::vector<Names> server_flags;

  // What follows the columns in CREATE TABLE.
  Names hash_partitions;
  Names range_partitions;

  // With {names} and {values}, and the whole key as {keys}.
  Names upserts;
  std::string insert_many;  // From the derived table {numbers}. It passes over duplicates.
  Names retypes;
  std::string rename_column;
  std::string replace_key;
  std::string replace_generation;
  // These leave the columns as they are.
  Names table_changes;
  Names partition_changes;
  // Steps that make tailrace read its tables again.
  Names reconciles;
  // Steps that fill the indices for the first time.
  Names beginnings;

  // For the SQL in rules. The digest is a number that tells any two values of a column apart.
  std::string digest;
  Names set_operators;
  bool has_ctes_and_windows = true;
  bool has_lateral = true;
  bool has_full_joins = false;
};

Dialect mysql_dialect(const std::string& kind);
Dialect postgres_dialect();

inline Dialect dialect_of(const std::string& kind) {
  return kind == "postgresql" ? postgres_dialect() : mysql_dialect(kind);
}

// Texts that collations disagree on. Each repertoire includes those before it.
enum class Repertoire { ascii, latin1, bmp, unicode };
Names text_values(Repertoire repertoire);

}  // namespace tailrace::test::hunt
