// Keys follow their columns, and new ones get the names and the order that the server would give them.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "protocol/decode_error.hpp"
#include "protocol/sql/alteration.hpp"

namespace tailrace::sql {
namespace {

using Object = Alteration::Object;

// The servers allow 64 or 128; each foreign key counts as one here.
constexpr size_t kMaxKeys = 512;

template <typename Item>
auto find_named(std::vector<Item>& items, std::string_view name) {
  return std::ranges::find_if(items, [&](const Item& item) { return equal_ignoring_case(item.name, name); });
}

template <typename Item>
bool has_named(const std::vector<Item>& items, std::string_view name) {
  return std::ranges::any_of(items, [&](const Item& item) { return equal_ignoring_case(item.name, name); });
}

template <typename Item>
bool erase_named(std::vector<Item>& items, std::string_view name) {
  return std::erase_if(items, [&](const Item& item) { return equal_ignoring_case(item.name, name); }) > 0;
}

void drop(const Alteration::NameClause& clause, Table& table) {
  bool found = false;
  if (clause.object == Object::key) found = erase_named(table.keys, clause.name);
  if (clause.object == Object::foreign_key) found = erase_named(table.foreign_keys, clause.name);
  if (clause.object == Object::constraint) {
    // If no key has the name, it is that of a CHECK constraint.
    const auto key = find_named(table.keys, clause.name);
    const bool is_key = key != table.keys.end() && key->kind != Key::Kind::plain;
    if (!erase_named(table.foreign_keys, clause.name) && is_key) table.keys.erase(key);
    return;
  }
  if (!found && !clause.conditional) throw DecodeError{"there is no key " + clause.name};
}

void drop_and_rename(const Alteration& alteration, Table& table) {
  for (const auto& clause : alteration.names) {
    if (clause.object != Object::column && !clause.new_name) drop(clause, table);
  }
  // All keys are looked up by their old names first, because two may swap names.
  std::vector<std::pair<Key*, std::string>> renames;
  for (const auto& clause : alteration.names) {
    if (clause.object != Object::key || !clause.new_name) continue;
    if (const auto key = find_named(table.keys, clause.name); key != table.keys.end()) {
      renames.emplace_back(&*key, *clause.new_name);
    } else if (!clause.conditional) {
      throw DecodeError{"there is no key " + clause.name};
    }
  }
  for (auto& [key, name] : renames) key->name = std::move(name);
}

// Changes `column` to its new name. Returns false if the column was dropped.
bool follow(std::string& column, const AlterResult& result) {
  const auto rename = std::ranges::find(result.renamed, column, &ColumnRename::from);
  if (rename != result.renamed.end()) {
    column = rename->to;
    return true;
  }
  // A column that is dropped and added again stays in its keys.
  return result.table.find(column) &&
         std::ranges::find(result.renamed, column, &ColumnRename::to) == result.renamed.end();
}

void follow_columns(AlterResult& result) {
  Table& table = result.table;
  for (Key& key : table.keys) {
    std::vector<KeyPart> kept;
    for (KeyPart& part : key.parts) {
      if (part.column.empty() || follow(part.column, result)) kept.push_back(std::move(part));
    }
    key.parts = std::move(kept);
  }
  std::erase_if(table.keys, [](const Key& key) { return key.parts.empty(); });
  for (ForeignKey& key : table.foreign_keys) {
    for (std::string& column : key.columns) {
      if (!follow(column, result)) throw DecodeError{"a foreign key needs column " + column};
    }
    if (key.parent != table.name) continue;
    for (std::string& column : key.parent_columns) follow(column, result);
  }
}

Column& column_named(Table& table, const std::string& name) {
  const auto place = table.find(name);
  if (!place) throw DecodeError{"a key names the unknown column " + name};
  return table.columns[*place];
}

// Gives each part its column's exact name, and drops a prefix length that covers the whole value.
void settle_parts(Key& key, Table& table) {
  for (KeyPart& part : key.parts) {
    if (part.column.empty()) continue;
    Column& column = column_named(table, part.column);
    part.column = column.name;
    const bool is_string = column.type == Type::text || column.type == Type::binary;
    if (!is_string || (column.length > 0 && part.prefix_length >= column.length)) part.prefix_length = 0;
    if (key.kind == Key::Kind::primary) column.nullable = false;
  }
}

bool begins_with(const Key& key, const Key& start) {
  return key.parts.size() >= start.parts.size() &&
         std::equal(start.parts.begin(), start.parts.end(), key.parts.begin(), [](const KeyPart& a, const KeyPart& b) {
           return equal_ignoring_case(a.column, b.column) && a.prefix_length == b.prefix_length;
         });
}

// Whether another key can serve the foreign key that this implicit key is for. Of two equal ones, the later stays.
bool is_served(const Alteration::KeyClause& clause, const Alteration& alteration, const Table& table) {
  return std::ranges::any_of(table.keys, [&](const Key& key) { return begins_with(key, clause.key); }) ||
         std::ranges::any_of(alteration.keys, [&](const Alteration::KeyClause& other) {
           return &other > &clause && begins_with(other.key, clause.key);
         });
}

std::string first_column(const Key& key) {
  return key.parts.front().column.empty() ? "functional_index" : key.parts.front().column;
}

std::string free_name(const std::string& base, const std::vector<Key>& keys) {
  std::string name = base;
  for (int n = 2; has_named(keys, name) || equal_ignoring_case(name, "PRIMARY"); ++n) {
    name = fmt::format("{}_{}", base, n);
  }
  return name;
}

void add_keys(const Alteration& alteration, Table& table) {
  for (const auto& clause : alteration.keys) {
    Key key = clause.key;
    if (key.kind == Key::Kind::primary) key.name = "PRIMARY";
    if (clause.conditional && has_named(table.keys, key.name.empty() ? first_column(key) : key.name)) continue;
    settle_parts(key, table);
    if (clause.implicit && is_served(clause, alteration, table)) continue;
    if (key.name.empty()) key.name = free_name(first_column(key), table.keys);
    if (const auto twin = find_named(table.keys, key.name); twin != table.keys.end()) {
      // The server created the old key for a foreign key, and lets the new one replace it.
      if (twin->kind != Key::Kind::plain || !begins_with(key, *twin))
        throw DecodeError{"two keys are named " + key.name};
      table.keys.erase(twin);
    }
    table.keys.push_back(std::move(key));
  }
}

uint64_t last_foreign_key_number(const Table& table, const std::string& prefix) {
  uint32_t last = 0;
  for (const ForeignKey& key : table.foreign_keys) {
    if (!key.name.starts_with(prefix)) continue;
    uint32_t number = 0;
    std::from_chars(key.name.data() + prefix.size(), key.name.data() + key.name.size(), number);
    last = std::max(last, number);
  }
  return last;
}

void add_foreign_keys(const Table& before, const Alteration& alteration, Table& table) {
  const std::string prefix = table.name.table + "_ibfk_";
  uint64_t number = last_foreign_key_number(before, prefix);
  for (const auto& clause : alteration.foreign_keys) {
    ForeignKey key = clause.key;
    if (clause.conditional && has_named(table.foreign_keys, key.name)) continue;
    if (key.name.empty()) key.name = prefix + std::to_string(++number);
    if (key.parent.database.empty()) key.parent.database = table.name.database;
    for (std::string& column : key.columns) column = column_named(table, column).name;
    table.foreign_keys.push_back(std::move(key));
  }
  std::ranges::stable_sort(table.foreign_keys, {}, &ForeignKey::name);
}

// The order matters: if there is no primary key, the first unique one identifies the rows.
int rank(const Key& key, const Table& table) {
  if (key.kind == Key::Kind::primary) return 0;
  if (key.kind == Key::Kind::plain) return 5;
  const bool prefixed = std::ranges::any_of(key.parts, [](const KeyPart& part) { return part.prefix_length > 0; });
  return (table.identifies_rows(key) ? 1 : 3) + (prefixed ? 1 : 0);
}

}  // namespace

void alter_keys(const Table& before, const Alteration& alteration, AlterResult& result) {
  if (alteration.keys.size() > kMaxKeys) throw DecodeError{fmt::format("there are more than {} keys", kMaxKeys)};
  Table& table = result.table;
  drop_and_rename(alteration, table);
  follow_columns(result);
  for (Key& key : table.keys) settle_parts(key, table);
  add_keys(alteration, table);
  add_foreign_keys(before, alteration, table);
  std::ranges::stable_sort(table.keys, {}, [&](const Key& key) { return rank(key, table); });
}

}  // namespace tailrace::sql
