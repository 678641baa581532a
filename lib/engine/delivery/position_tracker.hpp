#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "lib/engine/delivery/dirty_queue.hpp"
#include "lib/model/position.hpp"
#include "lib/sink/sink.hpp"

namespace tailrace {

// A transaction boundary in the source's stream, with all that is needed to resume there.
struct Boundary {
  SourcePosition position;
  PreparedTransactions prepared;
};

// Holds each boundary that the source has published until all changes before it are delivered. Only then is the
// boundary *passed*, and may go into a checkpoint. Boundaries are numbered from 1. Thread-safe.
class PositionTracker {
 public:
  using Time = std::chrono::system_clock::time_point;

  PositionTracker(Boundary stored, Sink& sink, DirtyQueue& dirty)
      : sink_{sink}, dirty_{dirty}, passed_boundary_{std::move(stored)} {}

  // A change that was committed at `time` is on its way, and comes before the next boundary.
  void note_change(Time time);
  // Call it after all actions and dirty keys before the boundary were handed over. Returns the boundary's number.
  uint64_t publish(Boundary boundary);
  uint64_t published() const;
  Boundary latest() const;

  // Passes the boundaries whose changes are delivered by now, and returns the number of the last passed one.
  uint64_t settle();
  Boundary passed() const;
  // The commit time of the oldest change that is not delivered.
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
