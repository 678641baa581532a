#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

namespace tailrace {

// Tells a table reader when its session and its plans may be out of date. Thread-safe.
class SourceEpoch {
 public:
  // The feed has connected, perhaps to another server, or has passed a change of a table's definition.
  void advance() { ++number_; }
  uint64_t number() const { return number_; }

  // The Database::identity() of the server that the feed follows. It is empty if any server will do.
  std::string server() const {
    const std::scoped_lock lock{mutex_};
    return server_;
  }
  void set_server(std::string identity) {
    const std::scoped_lock lock{mutex_};
    server_ = std::move(identity);
    advance();
  }

 private:
  mutable std::mutex mutex_;
  std::string server_;
  std::atomic<uint64_t> number_ = 0;
};

}  // namespace tailrace
