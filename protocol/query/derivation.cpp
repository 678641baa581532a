#include "protocol/query/derivation.hpp"

#include <tuple>

namespace tailrace {

// It is defined here because it needs the whole of Derivation, which Table only points to.
bool Table::operator==(const Table& other) const {
  const auto stored = [](const Table& of) {
    return std::tie(of.name, of.columns, of.keys, of.foreign_keys, of.charset, of.system_versioned, of.collation);
  };
  return stored(*this) == stored(other) &&
         (derivation && other.derivation ? *derivation == *other.derivation : derivation == other.derivation);
}

}  // namespace tailrace
