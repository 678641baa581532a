// Reads the clauses of a SELECT.
#pragma once

#include "protocol/query/syntax.hpp"
#include "protocol/query/text.hpp"

namespace tailrace::query {

// Throws Unreadable. `depth` counts the levels of nesting.
syntax::Query parse_query(const Text& text, Range range, size_t& depth);

}  // namespace tailrace::query
