#pragma once

#include <span>
#include "lib/model/keys.hpp"
#include "lib/source/database.hpp"

namespace tailrace {

// A table under a name within one query, and the pieces of SQL that speak of it. The server does all comparing and
// ordering, so any collation works.
class Aliased {
 public:
  Aliased(const Database& database, const Table& table, std::string alias, const std::string& relation = {})
      : database_{database},
        table_{table},
        alias_{std::move(alias)},
        relation_{relation.empty() ? database.relation(table.name) : relation} {}

  // The same rows, with columns that compare as those of `table` do.
  Aliased redefined(const Table& table) const { return {database_, table, alias_, relation_}; }

  std::string from() const { return relation_ + " " + alias_; }
  std::string column(size_t place) const { return alias_ + "." + database_.quote(table_.columns[place].name); }
  std::string columns(const Places& places) const;
  // The columns, so that they come spelled as Cells.
  std::string selection(const Places& places) const;
  std::string joined_to(const Aliased& outer, const Places& outer_places, const Places& inner_places) const;

  // True of the rows that have one of these tuples.
  std::string among(const Places& places, std::span<const Tuple> tuples) const;

  // These go by the table's row key, in the order of its index. Other columns may come before it, and ascend.
  std::string after(const Places& key, const Tuple& last) const;
  std::string order(const Places& key) const;
  // What to select for a later after(). It is empty where the key's own cells serve.
  std::string cursor_selection(const Places& key) const;
  // Changes with whatever changes the order.
  std::string describe_order(const Places& key) const;

 private:
  KeyPart key_part(const Places& key, size_t part) const;
  std::optional<SortKey> sort_key(const Places& key, size_t part) const;
  std::string required(std::optional<std::string> sql, size_t place) const;

  const Database& database_;
  const Table& table_;
  std::string alias_;
  std::string relation_;
};

// SQL that picks rows of the table.
using Condition = std::function<std::string(const Aliased& table)>;

// A column to sort by before the key. The condition must leave out its NULLs.
struct Lead {
  size_t column;
  std::string relation;  // What to read in place of the table, if anything.
};

// The most tuples in one list.
inline constexpr size_t kMostTuples = 1000;

}  // namespace tailrace
