// The columns that a block or a query gives.
#pragma once

#include "protocol/query/scope.hpp"

namespace tailrace::query {

// Sets the block's outputs from its select list.
void list_outputs(Block& block, const Scope& scope, Graph& graph);
// Sets the fields of a query from the outputs of its branches.
void list_fields(Source& query, Graph& graph);
// Gives the fields the names of a column list, as in `AS d (a, b)`.
void rename_fields(Source& source, const std::vector<std::string>& names, Dialect dialect);

}  // namespace tailrace::query
