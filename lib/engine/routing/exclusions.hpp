#pragma once

#include <mutex>

#include "lib/config/rule.hpp"
#include "lib/model/index_state.hpp"

namespace tailrace {

// Keeps an excluded column out of the documents when it is renamed. A rename looks the same as a drop and an addition.
// So once an excluded column is gone, every column that never existed together with it is left out too. For example, if
// `ssn` is excluded and then disappears, a new column `tax_id` is left out. Thread-safe.
class Exclusions {
 public:
  explicit Exclusions(ColumnsBeside stored) : beside_{std::move(stored)} {}

  // Returns the shape's `exclude`, plus the columns that may be an excluded one under a new name.
  std::vector<std::string> widen(const Shape& shape, const Table& table);
  ColumnsBeside all() const;

 private:
  mutable std::mutex mutex_;
  ColumnsBeside beside_;
  std::set<std::pair<TableName, std::string>> warned_;
};

}  // namespace tailrace
