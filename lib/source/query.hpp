#pragma once

#include <span>
#include "lib/model/keys.hpp"
#include "lib/source/database.hpp"

namespace tailrace {

class Aliased;

// SQL that picks rows of the table.
using Condition = std::function<std::string(const Aliased& table)>;

// The SQL that stands for a table after FROM. `on_key` is a condition on the key's columns alone. For a derived table
// it is copied to wherever the server can use an index for it, but the caller must still apply it to the result.
std::string relation_of(const Database& database, const Table& table, const Condition& on_key = {});
// The rows of a SELECT that has the columns of a derived table.
std::string relation_of_select(const Database& database, const Table& table, const std::string& select);

// A table with an alias in one query. It makes the pieces of SQL that refer to the table. The server does all comparing
// and ordering, so any collation works.
class Aliased {
 public:
  Aliased(const Database& database, const Table& table, std::string alias, const std::string& relation = {})
      : database_{database},
        table_{table},
        alias_{std::move(alias)},
        relation_{relation.empty() ? relation_of(database, table) : relation} {}

  // The same rows, with columns that compare as those of `table` do.
  Aliased redefined(const Table& table) const { return {database_, table, alias_, relation_}; }

  // The same table, with other SQL in place of some columns.
  Aliased with_operands(const std::vector<std::pair<std::string, std::string>>& by_column) const;

  std::string from() const { return relation_ + " " + alias_; }
  std::string column(size_t place) const;
  std::string columns(const Places& places) const;
  // A select list that returns the columns in the spelling of a Cell.
  std::string selection(const Places& places) const;
  std::string joined_to(const Aliased& outer, const Places& outer_places, const Places& inner_places) const;

  // A condition for the same row under another alias.
  std::string same_as(const Aliased& other, const Places& key) const;

  // A condition for the rows whose columns equal one of these tuples.
  std::string among(const Places& places, std::span<const Tuple> tuples) const;

  // The condition and the ORDER BY for paging. `key` ends with the table's row key, which sorts in the direction of its
  // index. Any columns before the row key sort in ascending order.
  std::string after(const Places& key, const Tuple& last) const { return compared(key, last, ">"); }
  std::string up_to(const Places& key, const Tuple& last) const { return compared(key, last, "<="); }
  std::string order(const Places& key) const;
  // The expressions to select for a later after(). It is empty if the key's own cells are enough.
  std::string cursor_selection(const Places& key) const;
  // Whether after() and order() need nothing but the key's own cells.
  bool sorts_plainly(const Places& key) const { return cursor_selection(key).empty(); }
  // A digest that changes whenever the order of the rows may have changed.
  std::string describe_order(const Places& key) const;

 private:
  std::string compared(const Places& key, const Tuple& last, std::string_view relation) const;
  KeyPart key_part(const Places& key, size_t part) const;
  std::optional<SortKey> sort_key(const Places& key, size_t part) const;
  std::string required(std::optional<std::string> sql, size_t place) const;

  const Database& database_;
  const Table& table_;
  std::string alias_;
  std::string relation_;
  std::map<size_t, std::string> operands_;
};

// The rows of an anchor, a stored table that holds the keys of a derived one, under the names of the key's columns.
Aliased as_anchor(const Database& database, const Table& derived, const Hop& anchor, const std::string& alias);

// A column to sort by before the key. The condition must leave out its NULLs.
struct Lead {
  size_t column;
  std::string relation;  // What to read in place of the table, if anything.
};

// The most tuples in one list.
inline constexpr size_t kMostTuples = 1000;

}  // namespace tailrace
