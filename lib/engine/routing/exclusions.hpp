#pragma once

#include <mutex>

#include "lib/config/rule.hpp"
#include "lib/model/index_state.hpp"

namespace tailrace {

// Keeps an excluded column out when it is renamed. From outside, a rename cannot be told from a drop and an addition,
// so once an excluded name is gone, every column that the table did not have beside it is left out too. Thread-safe.
class Exclusions {
 public:
  explicit Exclusions(ColumnsBeside stored) : beside_{std::move(stored)} {}

  // The shape's `exclude`, with the columns that may be one of them under a new name.
  std::vector<std::string> widen(const Shape& shape, const Table& table);
  ColumnsBeside all() const;

 private:
  mutable std::mutex mutex_;
  ColumnsBeside beside_;
  std::set<std::pair<TableName, std::string>> warned_;
};

}  // namespace tailrace
