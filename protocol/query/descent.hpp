// Follows fields of a query down to the stored columns that they come from.
#pragma once

#include "protocol/query/graph.hpp"

namespace tailrace::query {

// Fields, each under a number that tells which of the fields at the start it stands for.
using Fields = std::map<size_t, Ref>;

// Where a condition on some fields of one source can be pushed.
struct Descent {
  static constexpr size_t kTop = SIZE_MAX;

  struct Step {
    const Block* block = nullptr;
    Fields fields;
    size_t above = kTop;  // The step before it.
  };
  struct End {
    Fields fields;  // Of one stored table.
    size_t above = kTop;
  };

  std::vector<Step> steps;
  std::vector<End> ends;
};

// The fields are of one source, and each has a `like`.
Descent descend(const Fields& fields, Budget& budget);

// In each row of the source, the values of the fields are null or those of a row of a stored table. This gives one such
// table for each branch of a union, with some of the fields.
std::vector<Fields> origins_of(const Fields& fields, Budget& budget);

inline Source& source_of(const Fields& fields) { return *fields.begin()->second.source; }
// Whether the fields are of a stored table, and include a key of it.
bool is_key(const Fields& fields);

}  // namespace tailrace::query
