#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

namespace tailrace {

// The position that a replica must have reached, so that a read there is no older than the stream. A feed sets it
// before it hands over a change. Thread-safe.
class ReadMark {
 public:
  struct Value {
    uint64_t connection = 0;  // Counts the feed's connections. Zero while there is no position.
    std::string position;     // As the kind of source writes it.
  };

  Value get() const {
    const std::scoped_lock lock{mutex_};
    return value_;
  }
  // For each new connection of the feed. After a failover, no replica may ever reach the earlier position.
  void restart(std::string position) {
    const std::scoped_lock lock{mutex_};
    value_ = {value_.connection + 1, std::move(position)};
  }
  void advance(std::string position) {
    const std::scoped_lock lock{mutex_};
    value_.position = std::move(position);
  }

  // How many reads have been waiting for the replica for long. They report that as one trouble.
  mutable std::atomic<int> late_reads = 0;

 private:
  mutable std::mutex mutex_;
  Value value_;
};

}  // namespace tailrace
