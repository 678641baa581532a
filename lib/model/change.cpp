#include "lib/model/change.hpp"

namespace tailrace {

TableFinder finder_of(const Catalog& catalog) {
  return [&catalog](const TableName& name) {
    const auto found = catalog.find(name);
    return found == catalog.end() ? nullptr : found->second;
  };
}

}  // namespace tailrace
