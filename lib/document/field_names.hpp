#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/schema.hpp"

namespace tailrace {

// "a.b" gives a and b. There is always at least one part.
std::vector<std::string_view> split_at_dots(std::string_view name);

// The names of an object's fields. It throws SetupError, with the place `at` and the remedy, for one that the sink
// would refuse or that clashes with an earlier one.
class FieldNames {
 public:
  static constexpr size_t kMostParts = 16;

  explicit FieldNames(TableName table) : table_{std::move(table)} {}

  void claim(const std::string& name, const std::string& at, const std::string& remedy);
  // For a name whose dots make objects.
  void claim_path(const std::string& name, const std::string& at, const std::string& remedy);

  // The first part of each name, once and in order.
  const std::vector<std::string>& at_top() const { return top_; }

 private:
  [[noreturn]] void refuse(const std::string& name, const std::string& fault, const std::string& at,
                           const std::string& remedy) const;

  TableName table_;
  std::map<std::string, std::string> owners_;  // For each name and each object on its path, the first name to use it.
  std::vector<std::string> top_;
};

}  // namespace tailrace
