// Finds the steps of a block that take several rows together, and the columns that keep rows apart in them.
#pragma once

#include "protocol/query/scope.hpp"

namespace tailrace::query {

// For GROUP BY and DISTINCT. The block must have its outputs.
void add_groupings(Block& block, const Scope& scope, Graph& graph);
// For the aggregates and windows in expressions of the block.
void add_groupings(Block& block, const syntax::Expressions& expressions, const Scope& scope, Graph& graph);

// Whether the block's rows with one value of this output come only from joined rows with that value. If they do not,
// the block's obstacle is set.
bool splits_by(Block& block, size_t output, Budget& budget);

}  // namespace tailrace::query
