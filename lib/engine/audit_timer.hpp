#pragma once

#include "lib/engine/current_layout.hpp"
#include "lib/engine/delivery/job_queue.hpp"
#include "lib/engine/indices/index_registry.hpp"

namespace tailrace {

// Queues the audits that [audit] asks for, and drops those that are no longer wanted. Only a service has one, and only
// one thread at a time may use it.
class AuditTimer {
 public:
  AuditTimer(std::optional<AuditConfig> config, const CurrentLayout& layout, IndexRegistry& registry, JobQueue& jobs)
      : config_{std::move(config)}, layout_{layout}, registry_{registry}, jobs_{jobs} {}

  // `now` is by the wall clock, because a period outlasts the process.
  void queue_those_due(Schedule::Time now);

 private:
  void queue_if_due(const std::string& target, int64_t began_at, int64_t now);
  bool has_passed(int64_t began_at, int64_t now) const;
  void begin_period(const std::string& target, int64_t at);

  const std::optional<AuditConfig> config_;
  const CurrentLayout& layout_;
  IndexRegistry& registry_;
  JobQueue& jobs_;
  int64_t looked_at_ = 0;
};

}  // namespace tailrace
