// Finds the stored tables that hold the ids of a query's result.
#pragma once

#include "protocol/query/descent.hpp"

namespace tailrace::query {

// The columns of the id in the result of `query`, under their places in `key`. Empty unless all come from stored ones.
Fields id_fields(Source& query, const Table& result, const Key& key, Dialect dialect);

struct Anchors {
  std::vector<Fields> found;  // One for each branch of a union, or none at all.
  std::string_view obstacle;
};

Anchors find_anchors(const Fields& id, Graph& graph);

}  // namespace tailrace::query
