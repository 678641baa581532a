#pragma once

#include "lib/base/wait.hpp"

namespace tailrace {

// Decides how much of a request jobs may fill. A change has to wait in the sink until one of those requests ends.
// So while there are changes, requests are kept short. It has no clock or lock.
class JobShare {
 public:
  void note_change(Clock::time_point now);
  // The share of the next request, in bytes.
  size_t next(Clock::time_point now);
  void note_reply(size_t bytes, size_t job_bytes, Clock::duration took);

 private:
  static constexpr size_t kSmallestBytes = 16 << 10;

  Clock::time_point limited_until_;
  size_t bytes_ = kSmallestBytes;
  uint64_t requests_ = 0;
  Clock::duration overhead_ = 2ms;  // What even a small request takes.
};

}  // namespace tailrace
