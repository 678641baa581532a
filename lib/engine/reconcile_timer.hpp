#pragma once

#include "lib/engine/current_layout.hpp"
#include "lib/engine/delivery/job_queue.hpp"
#include "lib/engine/indices/index_registry.hpp"

namespace tailrace {

// Queues the reconciles that rules ask for with `reconcile_every`. Only one thread at a time may use it.
class ReconcileTimer {
 public:
  ReconcileTimer(const CurrentLayout& layout, IndexRegistry& registry, JobQueue& jobs)
      : layout_{layout}, registry_{registry}, jobs_{jobs} {}

  void queue_those_due();

 private:
  void queue_if_due(const std::string& target, const TableName& table, int64_t last, std::chrono::seconds every);

  const CurrentLayout& layout_;
  IndexRegistry& registry_;
  JobQueue& jobs_;
  Clock::time_point next_look_;
};

}  // namespace tailrace
