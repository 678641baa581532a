#include "lib/model/change.hpp"

namespace tailrace {

bool is_same(const Catalog& one, const Catalog& other) {
  return std::ranges::equal(one, other, [](const auto& a, const auto& b) { return *a.second == *b.second; });
}

TableFinder finder_of(const Catalog& catalog) {
  return [&catalog](const TableName& name) {
    const auto found = catalog.find(name);
    return found == catalog.end() ? nullptr : found->second;
  };
}

}  // namespace tailrace
