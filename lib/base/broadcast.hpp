#pragma once

#include <atomic>
#include "lib/base/wait.hpp"

namespace tailrace {

// For threads that poll a condition of which only some causes can be announced. Thread-safe.
class Broadcast {
 public:
  // Makes all that wait look again at once.
  void notify() {
    const std::scoped_lock lock{mutex_};
    ++count_;
    changed_.notify_all();
  }

  template <typename Condition>
  void poll_until(Condition&& holds, const std::stop_token& stop) {
    for (Clock::duration pause = kShortestPoll;; pause = std::min(pause * 2, kLongestPoll)) {
      const uint64_t seen = count_;
      if (holds()) return;
      std::unique_lock lock{mutex_};
      changed_.wait_for(lock, stop, pause, [&] { return count_ != seen; });
      throw_if_stopped(stop);
    }
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::atomic<uint64_t> count_ = 0;
};

}  // namespace tailrace
