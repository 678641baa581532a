// Finds the names, calls, subqueries and equalities in an expression. It knows no operator but AND, OR, = and IN.
#pragma once

#include "protocol/query/syntax.hpp"
#include "protocol/query/text.hpp"

namespace tailrace::query {

// These two add to `found`, and throw Unreadable. `depth` counts the levels of nesting.
void scan_expression(const Text& text, Range range, size_t& depth, syntax::Expressions& found);
// For an expression of which it matters only whether it is true.
void scan_condition(const Text& text, Range range, size_t& depth, syntax::Expressions& found);

// The column or star that is all of the range, if it is one.
std::optional<syntax::Name> bare_name(const Text& text, Range range);
std::vector<syntax::Term> parse_terms(const Text& text, Range range);
// For what is between the brackets after OVER.
syntax::Window parse_window(const Text& text, Range range);

}  // namespace tailrace::query
