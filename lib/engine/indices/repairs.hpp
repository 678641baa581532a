#pragma once

#include "lib/engine/delivery/job_queue.hpp"
#include "lib/engine/indices/index_registry.hpp"

namespace tailrace {

// Queues, reports or ignores the jobs that changes call for, and logs why they are needed. Thread-safe.
class Repairs {
 public:
  enum class Policy {
    made,
    reported,  // reconcile = "report": a reconcile or a cascade is recorded as drift.
    ignored,   // The run is read-only.
  };

  Repairs(Policy policy, JobQueue& jobs, IndexRegistry& registry) : policy_{policy}, jobs_{jobs}, registry_{registry} {}

  // For a backfill it does not use the registry, so it may then be called under the registry's lock.
  void queue(Job job);
  void restart_audit(const std::string& target) { jobs_.restart_audit(target); }
  bool are_pending(const std::string& target) const { return jobs_.will_write(target); }
  // A reconcile of all the target's tables, with a sweep.
  Job whole_reconcile(const std::string& target, std::string reason) const;

 private:
  void log_once(const Job& job);

  const Policy policy_;
  JobQueue& jobs_;
  IndexRegistry& registry_;
  std::mutex mutex_;
  std::set<std::pair<std::string, std::string>> logged_;  // Targets and reasons.
  Clock::time_point logged_since_ = Clock::now();
};

}  // namespace tailrace
