#pragma once

#include <atomic>
#include <string>

#include "lib/base/wait.hpp"

namespace tailrace {

// Times the ownership of a state index. Each process uses its own monotonic clock, so clocks need not agree. The owner
// stops sending kHeldFor after its last renewal. A standby takes over only after it has seen the record unchanged for
// kTakenAfter, which is longer.
class Lease {
 public:
  static constexpr auto kRenewEvery = 3s;
  static constexpr auto kHeldFor = 10s;
  static constexpr auto kTakenAfter = 15s;

  // Call it after the owner's write succeeded. `began` is when that write started.
  void renewed(Clock::time_point began) { renewed_ = began; }
  bool held(Clock::time_point now) const { return now < renewed_.load() + kHeldFor; }
  bool due(Clock::time_point now) const { return now >= renewed_.load() + kRenewEvery; }

  // A standby calls it with each revision that it reads. Returns true if the owner has let the lease expire.
  bool lapsed(const std::string& revision, Clock::time_point now) {
    if (revision != seen_) {
      seen_ = revision;
      seen_at_ = now;
    }
    return now - seen_at_ >= kTakenAfter;
  }

 private:
  std::atomic<Clock::time_point> renewed_{Clock::time_point::min()};
  std::string seen_;
  Clock::time_point seen_at_;
};

}  // namespace tailrace
