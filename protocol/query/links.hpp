// Extends paths along the edges of a graph.
//
// Take one id, and cut its anchors down to the rows with that id. Each edge then lets one more table be cut down to the
// rows that join to what is left of another, and the result for that id stays the same. So no other row can affect it.
#pragma once

#include "protocol/query/descent.hpp"

namespace tailrace::query {

// The edges from one source to another, followed down to stored tables at both ends.
struct Link {
  std::vector<Fields> from;  // One for each branch of a union. Each has some of the numbers of `to`.
  Fields to;
  std::vector<Descent::Step> steps;  // The blocks on the way down to `to`.
  bool by_key = false;               // One of its ends is a key.
};

// Gives paths to each stored table that can be reached from those that have some. Returns the links that it took.
std::vector<Link> extend_paths(Graph& graph);

// Why a stored table got no path.
std::string obstacle_of(const Source& table);

}  // namespace tailrace::query
