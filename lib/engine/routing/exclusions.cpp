#include "lib/engine/routing/exclusions.hpp"

#include <algorithm>

#include "lib/base/log.hpp"

namespace tailrace {

std::vector<std::string> Exclusions::widen(const Shape& shape, const Table& table) {
  const std::scoped_lock lock{mutex_};
  std::vector<std::string> excluded = shape.exclude;
  for (const std::string& name : shape.exclude) {
    const std::pair key{table.name, lower_case(name)};
    if (table.find(name)) {
      for (const Column& column : table.columns) beside_[key].insert(lower_case(column.name));
      continue;
    }
    const auto known = beside_.find(key);
    for (const Column& column : table.columns) {
      if (known == beside_.end() || known->second.contains(lower_case(column.name))) continue;
      excluded.push_back(column.name);
      if (!warned_.insert({table.name, column.name}).second) continue;
      log::warning(
          "{}: {} has lost the excluded column {}, so {} is left out, as it may be the same one; update `exclude`",
          shape.origin.at("exclude"), table.name.text(), name, column.name);
    }
  }
  return excluded;
}

ColumnsBeside Exclusions::all() const {
  const std::scoped_lock lock{mutex_};
  return beside_;
}

}  // namespace tailrace
