// What a join or a condition does to the visible columns, and the edges that it gives.
#pragma once

#include <span>

#include "protocol/query/scope.hpp"

namespace tailrace::query {

// Adds an edge, unless the columns' types make it uncertain.
void add_edge(const Ref& from, const Ref& to, Graph& graph);

// Notes a conjunct `one = other`. A row of a `filtered` source has no effect unless it meets the conjunct.
void add_equality(const Ref& one, const Ref& other, std::span<Source* const> filtered, Graph& graph);

// Adds the right side of the join to `left`, and notes the equalities of USING or NATURAL. Returns the sources that
// the join's condition filters: both sides of an inner join, the side that an outer join may leave null, or none.
std::vector<Source*> join_scopes(Scope& left, Scope right, const syntax::Join& join, Graph& graph);

}  // namespace tailrace::query
