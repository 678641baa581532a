#pragma once

#include <atomic>
#include <cstdint>

namespace tailrace {

// Tells the table reader when its session and its plans may be out of date. Thread-safe.
class SourceEpoch {
 public:
  // The feed has connected, perhaps to another server, or has passed a change of a table's definition.
  void advance() { ++number_; }
  uint64_t number() const { return number_; }

 private:
  std::atomic<uint64_t> number_ = 0;
};

}  // namespace tailrace
