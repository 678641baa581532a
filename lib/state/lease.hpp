#pragma once

#include <atomic>
#include <string>

#include "lib/base/wait.hpp"

namespace tailrace {

// The timing of ownership of a state index. Each side goes by its own monotonic clock, so clocks need not agree: the
// owner stops sending well before a standby, which saw the record stay unchanged, may take it.
class Lease {
 public:
  static constexpr auto kRenewEvery = 3s;
  static constexpr auto kHeldFor = 10s;
  static constexpr auto kTakenAfter = 15s;

  // The owner's write, which it began at `began`, went through.
  void renewed(Clock::time_point began) { renewed_ = began; }
  bool held(Clock::time_point now) const { return now < renewed_.load() + kHeldFor; }
  bool due(Clock::time_point now) const { return now >= renewed_.load() + kRenewEvery; }

  // A standby has just read this revision of the record. True if its owner has let it lapse.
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
