// Waits that a stop request cuts short.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <random>
#include <stop_token>
#include <thread>
#include <utility>

#include "lib/base/errors.hpp"
#include "lib/base/event_loop.hpp"

namespace tailrace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

inline double in_seconds(Clock::duration span) { return std::chrono::duration<double>{span}.count(); }

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Stopped{};
}

// Wakes the one thread that waits on it. A notification that comes early is kept.
class Wakeup {
 public:
  void notify() {
    const std::scoped_lock lock{mutex_};
    notified_ = true;
    changed_.notify_one();
  }

  // Returns on a notification, a stop request or the time-out.
  void wait(Clock::duration longest, const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, stop, longest, [&] { return notified_; });
    notified_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool notified_ = false;
};

inline void sleep_for(Clock::duration span, const std::stop_token& stop) {
  Wakeup{}.wait(span, stop);
  throw_if_stopped(stop);
}

// For threads that poll a condition of which only some causes can be announced. Thread-safe.
class Broadcast {
 public:
  // Makes all that wait look again at once.
  void notify() {
    const std::scoped_lock lock{mutex_};
    ++count_;
    changed_.notify_all();
  }

  // It looks often at first, since most conditions come true at once.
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
  static constexpr Clock::duration kShortestPoll = 200us;
  static constexpr Clock::duration kLongestPoll = 50ms;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::atomic<uint64_t> count_ = 0;
};

// For conditions that nobody announces.
template <typename Condition>
void poll_until(Condition&& holds, const std::stop_token& stop) {
  Broadcast{}.poll_until(holds, stop);
}

// A stop request that comes by itself, for work that may not take long.
class TimeLimit {
 public:
  explicit TimeLimit(Clock::duration span)
      : timer_{EventLoop::instance().after(span, [this] { source_.request_stop(); })} {}
  TimeLimit(const TimeLimit&) = delete;

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  AsyncTask timer_;
};

// Pauses between attempts. They double up to a limit, with jitter so that many clients do not return together.
class Backoff {
 public:
  Clock::duration next() {
    limit_ = std::clamp<Clock::duration>(limit_ * 2, kShortest, kLongest);
    return Clock::duration{std::uniform_int_distribution{limit_.count() / 2, limit_.count()}(random_)};
  }
  void reset() { limit_ = {}; }

 private:
  static constexpr auto kShortest = 50ms;
  static constexpr auto kLongest = 8s;

  std::minstd_rand random_{std::random_device{}()};
  Clock::duration limit_{};
};

}  // namespace tailrace
