// The clauses of a SELECT that servers write differently, by a Database's Syntax.
#pragma once

#include <span>

#include "lib/source/database.hpp"

namespace tailrace {

// A SELECT of at most `count` rows. `from` is all that follows FROM. With an offset, it must end in an ORDER BY.
std::string select_first(const Database& database, const std::string& columns, const std::string& from, size_t count,
                         std::optional<size_t> offset = {});

struct SortTerm {
  std::string expression;
  bool descending = false;
};

// What follows ORDER BY.
std::string order_list(const Database& database, std::span<const SortTerm> terms);

// A user's SELECT in parentheses, fit to follow FROM.
std::string as_subquery(const Database& database, const std::string& select);

}  // namespace tailrace
