#pragma once

#include <list>

#include "lib/engine/jobs/task.hpp"

namespace tailrace {

// Returns, for example, "backfill of films: 120,000 rows, 42%, ...".
std::string describe(const JobQueue::Entry& entry);

// Runs the jobs that are due, one step of each in turn. It runs on the reader's thread.
class JobRunner {
 public:
  // Receives the result of a verify, a reindex or a resync job. Returns true if the job is now finished.
  using ReportHandler = std::function<bool(const JobQueue::Entry&, const Report&)>;

  JobRunner(JobContext& context, JobQueue& jobs, Backlogs& backlogs, CatchUp& catch_up, Health& health,
            ReportHandler on_report);
  JobRunner(const JobRunner&) = delete;
  ~JobRunner();

  // Calls `between` after each step that it took. Returns whether it took any.
  bool step_all(const std::function<void()>& between);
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
    bool stays_queued = false;
  };

  void begin(JobQueue::Entry entry);
  bool may_step(Running& running);
  Task::Step step(Running& running);
  void report_failure(Running& running, const std::exception& error);
  void record_progress(Running& running, uint64_t rows_before);
  void estimate(Running& running);
  void retry_unreadable_tables();

  JobContext& context_;
  JobQueue& jobs_;
  Backlogs& backlogs_;
  CatchUp& catch_up_;
  Health& health_;
  const ReportHandler on_report_;
  Clock::time_point tables_retried_ = Clock::now();
  std::list<Running> running_;
};

}  // namespace tailrace
