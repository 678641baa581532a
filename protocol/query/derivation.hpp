#pragma once

#include "protocol/query/structure.hpp"

namespace tailrace {

// How the server computes a derived table.
struct Derivation {
  query::Structure structure;

  bool operator==(const Derivation&) const = default;
};

}  // namespace tailrace
