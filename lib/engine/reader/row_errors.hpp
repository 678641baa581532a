#pragma once

#include <span>

#include "lib/model/keys.hpp"
#include "lib/source/database.hpp"

namespace tailrace {

// Finds the rows that a user's SQL fails for, so that each becomes a dead letter and holds up no other.
class RowErrors {
 public:
  // Calls `attempt(keys)`, and after a RowError calls it for each half. `on_fault(key, why)` gets the keys that fail
  // alone.
  void isolate(const TableName& sql, std::span<const Tuple> keys, const auto& attempt, const auto& on_fault) {
    try {
      attempt(keys);
      return note_success(sql);
    } catch (const RowError& error) {
      if (keys.empty()) throw;
      if (keys.size() == 1) return on_fault(keys.front(), blame(sql, keys.front(), error));
    }
    isolate(sql, keys.first(keys.size() / 2), attempt, on_fault);
    isolate(sql, keys.subspan(keys.size() / 2), attempt, on_fault);
  }

  void note_success(const TableName& sql) { failed_.erase(sql); }
  // Returns the reason for a dead letter. If the SQL seems to fail for every row, it throws SetupError instead.
  std::string blame(const TableName& sql, const Tuple& key, const RowError& error) {
    auto& failed = failed_[sql];
    if (failed.size() >= kMostInARow)
      throw SetupError{"the SQL fails for row after row: " + error.cause(), error.remedy()};
    failed.insert(key);
    return "its SQL fails: " + error.cause();
  }

 private:
  static constexpr size_t kMostInARow = 100;

  std::map<TableName, std::set<Tuple>> failed_;  // By derived table, the keys that have failed since the last success.
};

}  // namespace tailrace
