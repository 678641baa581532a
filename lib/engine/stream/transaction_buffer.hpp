#pragma once

#include "lib/engine/delivery/dirty_queue.hpp"
#include "lib/engine/delivery/output.hpp"
#include "lib/engine/indices/repairs.hpp"
#include "lib/engine/routing/router.hpp"
#include "lib/source/receiver.hpp"

namespace tailrace {

// Collects the actions, keys and jobs that changes produce, and passes them to the sink and the reader. It runs on the
// feed's thread.
//
// The actions of a transaction wait here for its commit, so that a rollback can drop them. A transaction that is too
// large for that is passed on as it arrives, and its rollback then needs a reconcile.
class TransactionBuffer {
 public:
  TransactionBuffer(Sink& sink, Output& output, DirtyQueue& dirty, Repairs& repairs, const IndexRegistry& registry,
                    std::stop_token stop)
      : sink_{sink}, output_{output}, dirty_{dirty}, repairs_{repairs}, registry_{registry}, stop_{std::move(stop)} {}

  Batch& batch() { return batch_; }
  // Call it after each row.
  void keep_within_bounds() {
    if (batch_.actions.size_bytes() > kMostBytes || (++rows_ % kRowsBetweenCounts == 0 && has_too_many_keys())) spill();
  }
  bool is_full() const { return batch_.actions.size_bytes() > kGatheredBytes; }
  // Passes on the batch, unless it belongs to a two-phase transaction. Waits while the sink or the dirty queue is full.
  void flush();

  void begin(Receiver::Transaction kind);
  void savepoint(std::string_view name);
  // These two return false if rows that are rolled back may have been handed on already.
  bool roll_back_to(std::string_view savepoint);
  bool roll_back() { return undo(start_); }
  bool has_flushed() const { return flushes_ != start_.flushes; }
  // Whether a two-phase transaction had more keys than a checkpoint may hold, so that they were dropped.
  bool has_dropped_keys() const { return has_dropped_keys_; }

 private:
  static constexpr size_t kMostBytes = 4 << 20;
  static constexpr size_t kGatheredBytes = 256 << 10;
  static constexpr unsigned kRowsBetweenCounts = 32;

  // A point in the open transaction.
  struct Point {
    size_t actions = 0;
    unsigned flushes = 0;
  };

  bool has_too_many_keys() const;
  void spill();
  bool undo(const Point& point);

  Sink& sink_;
  Output& output_;
  DirtyQueue& dirty_;
  Repairs& repairs_;
  const IndexRegistry& registry_;
  const std::stop_token stop_;

  Batch batch_;
  unsigned rows_ = 0;
  unsigned flushes_ = 0;
  Receiver::Transaction kind_ = Receiver::Transaction::ordinary;
  Point start_;
  std::map<std::string, Point, std::less<>> savepoints_;
  bool has_dropped_keys_ = false;
};

}  // namespace tailrace
