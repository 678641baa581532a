#pragma once

#include "lib/engine/routing/route_plan.hpp"
#include "lib/source/query.hpp"

namespace tailrace {

// Turns a Lookup into SQL. It keeps references to its arguments. Any call throws Unreadable if the lookup names a
// table, a column or a watch that no longer exists.
class LookupQuery {
 public:
  using Plans = std::vector<std::shared_ptr<const RoutePlan>>;

  struct Keys {
    std::set<Tuple> keys;
    Cursor next;
    bool is_last = false;
  };

  // `plans` are those of the lookup's root, and `values` are in ascending order.
  LookupQuery(Database& database, TableFinder find, const Plans& plans, const Lookup& lookup,
              const std::vector<Tuple>& values)
      : database_{database},
        find_{std::move(find)},
        plans_{plans},
        root_{plans.front()->table()},
        lookup_{lookup},
        values_{values} {}

  // Picks the rows of the root that the lookup selects.
  Condition condition() const;

  // A change can also take a row out of a derived table, and no condition would find that one. If this is true, keys()
  // gives the keys of all rows that the lookup selects or may have selected.
  bool gives_keys() const;
  Keys keys(const Cursor& cursor, size_t most) const;

 private:
  Condition joined(const Table& root, std::span<const Hop> hops) const;
  std::string watched_ids(const RoutePlan& plan, const Places& order) const;
  Keys own_keys(const Cursor& cursor, size_t most) const;
  Keys select_keys(const Aliased& from, const std::string& where, const Cursor& cursor, size_t most) const;
  std::shared_ptr<const Table> table(const TableName& name) const;

  Database& database_;
  const TableFinder find_;
  const Plans& plans_;
  const Table& root_;
  const Lookup& lookup_;
  const std::vector<Tuple>& values_;
};

}  // namespace tailrace
