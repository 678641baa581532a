#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "lib/engine/delivery/dirty_queue.hpp"
#include "lib/model/position.hpp"
#include "lib/sink/sink.hpp"

namespace tailrace {

// A transaction boundary in the source's stream, with all that it takes to carry on from there.
struct Boundary {
  SourcePosition position;
  PreparedTransactions prepared;
};

// Holds the boundaries that the source has published, until the sink has all that came before them. Only then is a
// boundary *passed*, and may go into a checkpoint. They are numbered from 1. Thread-safe.
class PositionTracker {
 public:
  using Time = std::chrono::system_clock::time_point;

  PositionTracker(Boundary stored, Sink& sink, DirtyQueue& dirty)
      : sink_{sink}, dirty_{dirty}, passed_boundary_{std::move(stored)} {}

  // A change that was committed at `time` is on its way, and comes before the next boundary.
  void note_change(Time time);
  // All actions and dirty keys that come before the boundary have been handed over. Returns its number.
  uint64_t publish(Boundary boundary);
  uint64_t published() const;
  Boundary latest() const;

  // Moves on to what the sink has by now, and returns the number of the last boundary that is passed.
  uint64_t settle();
  Boundary passed() const;
  // When the oldest change that the sink lacks was committed.
  std::optional<Time> oldest_undelivered() const;

  // The number of the last boundary that a crash cannot undo.
  uint64_t saved() const { return saved_; }
  void set_saved(uint64_t number) { saved_ = number; }

 private:
  struct Pending {
    uint64_t number;
    Ticket last_action;
    uint64_t last_dirty_push;
    std::optional<Time> oldest_change;
    Boundary boundary;
  };

  Sink& sink_;
  DirtyQueue& dirty_;
  mutable std::mutex mutex_;
  std::deque<Pending> pending_;
  std::optional<Time> oldest_unpublished_;
  uint64_t published_ = 0;
  uint64_t passed_ = 0;
  Boundary passed_boundary_;
  std::atomic<uint64_t> saved_ = 0;
};

}  // namespace tailrace
