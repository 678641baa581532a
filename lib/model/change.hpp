// What a source reports: the definitions of tables, and changes to their rows and columns.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/model/keys.hpp"
#include "protocol/row.hpp"
#include "protocol/schema.hpp"

namespace tailrace {

// The definitions of some tables at one time.
using Catalog = std::map<TableName, std::shared_ptr<const Table>>;

// Compares the definitions, and not the pointers.
bool is_same(const Catalog& one, const Catalog& other);

// Returns null for a table that does not exist.
using TableFinder = std::function<std::shared_ptr<const Table>(const TableName&)>;
TableFinder finder_of(const Catalog& catalog);

// An insert has no `before`, and a delete has no `after`. Any cell may be unknown.
struct RowChange {
  Row before;
  Row after;
  // For an unknown cell of an update, tells whether the statement may have assigned to the column.
  std::function<bool(size_t place)> assigned;

  bool is_update() const { return !before.empty() && !after.empty(); }
  bool touches(const Places& places) const {
    return !is_update() || std::ranges::any_of(places, [&](size_t place) {
      return after[place].known() ? after[place] != before[place] : assigned(place);
    });
  }
};

}  // namespace tailrace
