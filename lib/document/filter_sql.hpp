#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace tailrace {

// How the source's SQL spells the parts of a `where`.
struct FilterSql {
  std::function<std::string(size_t place)> column;
  // A constant for the column's value that a cell spells as `cell`, or nothing if it has no such value.
  std::function<std::optional<std::string>(size_t place, std::string_view cell)> literal;
};

}  // namespace tailrace
