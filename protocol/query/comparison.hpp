// The cases in which it is known how the server compares two columns. Each of the first three implies those before it.
#pragma once

#include "protocol/query/tokens.hpp"
#include "protocol/schema.hpp"

namespace tailrace::query {

// A value of either finds the rows of the other that `=` joins to it.
bool can_link(const Column& one, const Column& other, Dialect dialect);
// Values that are equal in one are equal in the other.
bool compare_alike(const Column& one, const Column& other, Dialect dialect);
// Both put values in the same order, and a union of them changes no value.
bool sort_alike(const Column& one, const Column& other, Dialect dialect);

// Values that are equal are also spelled the same, unlike 'a' and 'A' or 1.0 and 1.00.
bool has_one_spelling(const Column& column, Dialect dialect);
// It is PostgreSQL's text or varchar.
bool is_plain_text(const Column& column);
// The columns at these places include a key that identifies the rows.
bool covers_key(const Table& table, const std::vector<size_t>& places);

}  // namespace tailrace::query
