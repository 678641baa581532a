// Ways to name rows and documents. They hold only names and text, so that a checkpoint can store them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/config/rule.hpp"
#include "protocol/row.hpp"

namespace tailrace {

// Columns of a table, as zero-based column numbers.
using Places = std::vector<size_t>;
// 0, 1, and so on.
Places first_places(size_t count);
Places union_of(Places places, const Places& more);
std::vector<std::string> names_of(const Table& table, const Places& places);

// The values of some columns, spelled as in a Cell.
using Tuple = std::vector<std::string>;
// Returns nothing if one of the cells is NULL or unknown.
std::optional<Tuple> tuple_of(Row row, const Places& places);

// Selects the rows of `root` that join, through `hops`, to a row with given values in `columns`. For example, it
// selects the products whose brand has the id 7. If `columns` is empty, the values are those of the last hop's join
// columns, and the row that had them need not exist any more.
//
// A single hop with no join columns stands for the watches on that table. `columns` are then their parameters that are
// not NULL.
struct Lookup {
  std::string target;
  TableName root;
  std::vector<Hop> hops;
  std::vector<std::string> columns;

  bool is_watch() const { return hops.size() == 1 && hops.front().on.empty(); }
  bool operator==(const Lookup&) const = default;
  auto operator<=>(const Lookup&) const = default;
};

struct DocumentRef {
  std::string id;
  std::string routing;
  std::string member;  // In a family, the document's place. See lib/config/family.hpp.

  bool operator==(const DocumentRef&) const = default;
  auto operator<=>(const DocumentRef&) const = default;
};

// Documents that are out of date, and whose content has to be read from the tables.
struct DirtyKeys {
  // The documents of these rows are to be written again.
  std::map<Lookup, std::set<Tuple>> lookups;
  // By target. Each document is written again, or deleted if no rule makes it.
  std::map<std::string, std::set<DocumentRef>> rechecks;

  bool empty() const { return lookups.empty() && rechecks.empty(); }
  size_t size() const;
  void absorb(DirtyKeys&& other);
  // Removes and returns up to `most` keys, starting at `offset`.
  DirtyKeys extract(size_t offset, size_t most);
  void subtract(const DirtyKeys& other);
  // Leaves this object empty.
  std::map<std::string, DirtyKeys> split_by_target();
  // Gives all keys to another target.
  void retarget(const std::string& target);

  bool operator==(const DirtyKeys&) const = default;
};

// The key of the last row that was read. It is empty at the start.
struct Cursor {
  std::string order;  // Describes the key. If an ALTER changes how rows sort, the read starts again.
  Tuple values;

  bool operator==(const Cursor&) const = default;
};

}  // namespace tailrace
