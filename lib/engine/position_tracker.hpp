#pragma once

#include <chrono>
#include <deque>
#include <mutex>

#include "lib/model/actions.hpp"
#include "lib/state/checkpoint.hpp"

namespace tailrace {

// Places in the stream that wait to become the checkpoint. One does when the sink has all that came before it.
// Marks are numbered from 1. Thread-safe, with no I/O or clock.
class PositionTracker {
 public:
  using Time = std::chrono::system_clock::time_point;

  explicit PositionTracker(StreamState stored) : passed_state_{std::move(stored)} {}

  // A change that was committed at `time` is on its way, and belongs to the next mark.
  void note_change(Time time);
  // `ticket` and `dirty` are the last action and the last push of dirty documents before the place.
  uint64_t publish(StreamState state, Ticket ticket, uint64_t dirty);
  // Returns the last mark that is passed.
  uint64_t settle(Ticket delivered, uint64_t dirty_settled);

  uint64_t published() const;
  StreamState latest() const;
  StreamState passed() const;
  // When the oldest change that the sink lacks was committed.
  std::optional<Time> oldest_undelivered() const;

 private:
  struct Mark {
    uint64_t number;
    Ticket ticket;
    uint64_t dirty;
    std::optional<Time> oldest_change;
    StreamState state;
  };

  mutable std::mutex mutex_;
  std::deque<Mark> marks_;
  std::optional<Time> unmarked_change_;
  uint64_t published_ = 0;
  uint64_t passed_ = 0;
  StreamState passed_state_;
};

}  // namespace tailrace
