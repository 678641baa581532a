#pragma once

#include <string>

#include "test/hunt/fragments.hpp"

namespace tailrace::test::hunt {

// Whether a query's id may have these columns.
bool can_be_id(TableModel& table, const Names& columns);

// The lines of a rule for a random query or view, with an id from this table. Each line of the SQL is one that the
// shrinker may leave out.
std::string random_query_rule(const std::string& name, TableModel& table, Fragments& fragments, Random& random);

}  // namespace tailrace::test::hunt
