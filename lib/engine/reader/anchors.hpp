// A derived table has no index to page by, but its anchors do: they are the stored tables that hold its keys.
#pragma once

#include "lib/model/change.hpp"
#include "lib/source/query.hpp"

namespace tailrace {

// Whether the table can be read in ranges of its anchors' keys.
bool pages_by_anchors(const Database& database, const Table& table);

// Returns the key that ends a range of about `count` anchor rows. Returns nothing if fewer are left after `start`,
// which is empty at the beginning, and up to `last`.
std::optional<Tuple> end_of_range(Database& database, const Table& table, const Tuple& start,
                                  const std::optional<Tuple>& last, size_t count);

// A group of rows may hold one value in several spellings, as in 'ab' and 'AB', and any of them may be the group's id.
// This adds all spellings that the anchors hold.
void add_spellings(Database& database, const Table& table, const TableFinder& find, std::set<Tuple>& keys);

// A condition for the rows whose key has no NULL.
std::string has_key(const Aliased& table, const Places& key);

}  // namespace tailrace
