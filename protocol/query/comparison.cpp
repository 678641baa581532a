#include "protocol/query/comparison.hpp"

#include <algorithm>

namespace tailrace::query {

bool is_plain_text(const Column& column) {
  return !column.array && (column.sql_type == "text" || column.sql_type == "varchar");
}

bool can_link(const Column& one, const Column& other, Dialect dialect) {
  if (one.type != other.type || one.array || other.array) return false;
  switch (one.type) {
    case Type::float32:
    case Type::float64:
    case Type::json:
    case Type::geometry:
    case Type::vector: return false;
    // Each of PostgreSQL's types that has no Type of its own is text.
    case Type::text:
      return dialect == Dialect::mysql || one.sql_type == other.sql_type ||
             (is_plain_text(one) && is_plain_text(other));
    default: return true;
  }
}

bool compare_alike(const Column& one, const Column& other, Dialect dialect) {
  return can_link(one, other, dialect) && collation_of(one) == collation_of(other);
}

bool sort_alike(const Column& one, const Column& other, Dialect dialect) {
  if (!compare_alike(one, other, dialect) || one.scale != other.scale) return false;
  switch (one.type) {
    case Type::enumeration:
    case Type::set: return false;
    case Type::text: return dialect == Dialect::mysql;  // The collations of PostgreSQL's columns are not known.
    case Type::bit:
    case Type::binary: return one.sql_type == other.sql_type && one.length == other.length;
    default: return true;
  }
}

bool has_one_spelling(const Column& column, Dialect dialect) {
  if (!can_link(column, column, dialect)) return false;
  // Any text may be under one of PostgreSQL's nondeterministic collations.
  if (dialect == Dialect::postgresql)
    return column.type != Type::text && (column.type != Type::decimal || column.length > 0);
  // The other binary collations ignore spaces at the end.
  return column.type != Type::text || column.collation.ends_with("_0900_bin") ||
         column.collation.ends_with("_nopad_bin");
}

bool covers_key(const Table& table, const std::vector<size_t>& places) {
  return std::ranges::any_of(table.keys, [&](const Key& key) {
    return table.identifies_rows(key) && std::ranges::all_of(table.places(key), [&](size_t place) {
             return std::ranges::find(places, place) != places.end();
           });
  });
}

}  // namespace tailrace::query
