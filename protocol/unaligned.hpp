#pragma once

#include <cstring>

namespace tailrace {

// The integer whose bytes begin at `bytes`, in this machine's order. The caller knows that they are all there.
template <typename Integer>
Integer load(const char* bytes) {
  Integer value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

}  // namespace tailrace
