#pragma once

#include <future>
#include <list>

#include "lib/engine/delivery/backlogs.hpp"
#include "lib/engine/delivery/job_queue.hpp"
#include "lib/engine/delivery/position_tracker.hpp"
#include "lib/engine/indices/index_registry.hpp"
#include "lib/engine/routing/exclusions.hpp"
#include "lib/state/store.hpp"

namespace tailrace {

// Collects what has been delivered and what is still pending into a checkpoint, and stores it.
class Checkpointer {
 public:
  struct Parts {
    Store& store;
    Sink& sink;
    PositionTracker& positions;
    IndexRegistry& registry;
    Backlogs& backlogs;
    JobQueue& jobs;
    Exclusions& exclusions;
    Health& health;
    Wakeup& wakeup;  // Wakes the thread that calls save_if_due().
  };

  static constexpr auto kSaveEvery = 500ms;

  Checkpointer(const Parts& parts, Checkpoint stored) : parts_{parts}, saved_{std::move(stored)} {}

  // Only one thread may call these two. If the store is down, save_if_due() reports that to Health, and save() throws.
  void save_if_due(const std::stop_token& stop);
  void save(const std::stop_token& stop);

  // Makes the next call of save_if_due() save. Thread-safe, as is flush().
  void hurry();
  // The future is ready once a stored checkpoint covers everything that has been delivered so far.
  std::future<void> flush();

 private:
  Checkpoint collect();

  const Parts parts_;
  Checkpoint saved_;
  bool has_saved_ = false;
  Clock::time_point next_save_;
  std::atomic<bool> hurried_ = false;
  std::mutex mutex_;
  std::list<std::promise<void>> flushes_;
};

}  // namespace tailrace
