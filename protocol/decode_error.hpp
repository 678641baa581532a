#pragma once

#include <stdexcept>

namespace tailrace {

// Input that is not what its format allows, or is past a stated limit. The message says what and where.
class DecodeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tailrace
