#pragma once

#include <list>

#include "lib/engine/jobs/task.hpp"

namespace tailrace {

// Returns, for example, "backfill of films: 120,000 rows, 42%, ...".
std::string describe(const JobQueue::Entry& entry);

// Runs one group's jobs that are due, one step of each in turn. Only one thread may use it.
class JobRunner {
 public:
  // Receives the result of a verify, audit, reindex or resync. Returns true if the job is now finished.
  using ReportHandler = std::function<bool(const JobQueue::Entry&, const Report&)>;

  JobRunner(JobContext& context, JobQueue::Group group, ReportHandler on_report)
      : context_{context}, group_{group}, on_report_{std::move(on_report)} {}
  JobRunner(const JobRunner&) = delete;
  ~JobRunner();

  // Returns whether it took any step.
  bool step_all();
  bool has_running() const { return !running_.empty(); }

 private:
  struct Running {
    JobQueue::Entry entry;
    std::unique_ptr<Task> task;
    std::string name;
    Backoff backoff;
    Clock::time_point not_before;
    Clock::time_point began = Clock::now();
    Clock::time_point logged = began;
    Clock::time_point stepped = began;
    uint64_t rows_recorded = entry.job.rows_done;
    bool stays_queued = false;
    bool is_failing = false;
  };

  void begin(JobQueue::Entry entry);
  bool may_step(Running& running);
  Task::Step step(Running& running);
  void report_failure(Running& running, const std::exception& error);
  void record_progress(Running& running);
  void estimate(Running& running);
  void retry_unreadable_tables();

  JobContext& context_;
  const JobQueue::Group group_;
  JobQueue& jobs_ = context_.jobs;
  Health& health_ = context_.health;
  const ReportHandler on_report_;
  Clock::time_point tables_retried_ = Clock::now();
  size_t spare_readers_ = context_.config.source.readers - 1;
  std::list<Running> running_;
};

}  // namespace tailrace
