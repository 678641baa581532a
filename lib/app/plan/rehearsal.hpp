#pragma once

#include "lib/engine/indices/index_manager.hpp"
#include "lib/source/table_needs.hpp"
#include "lib/state/checkpoint.hpp"

namespace tailrace::plan {

// Does what an engine does at its start, with a copy of the state and a sink that only pretends to be changed.
// The arguments must outlive it.
class Rehearsal {
 public:
  // With `resumes_jobs`, the stored jobs stay in the queue. Otherwise it gets only those that the config causes.
  Rehearsal(const Config& config, const Checkpoint& stored, IndexClient& sink, bool resumes_jobs);

  // Throws what the start would.
  void admit(const Layout& layout, const Catalog& tables, const std::stop_token& stop);

  IndexRegistry& registry() { return registry_; }
  std::vector<Job> jobs_of(const std::string& target) const;

 private:
  Health health_{0s};
  Wakeup unheard_;
  IndexRegistry registry_;
  JobQueue jobs_;
  Repairs repairs_;
  Backlogs backlogs_;
  Members members_;
  IndexManager indices_;
};

}  // namespace tailrace::plan
