#pragma once

#include "lib/engine/jobs/task.hpp"

namespace tailrace {

// "backfill of films: 120,000 rows, 42%, ..."
std::string describe(const JobQueue::Entry& entry);

// The reader's thread: it writes dirty documents, and in between takes a step of each job in turn.
class Worker {
 public:
  // Told of each finished verify, and of that of a reindex. The job stays on the board if it returns false.
  using ReportHandler = std::function<bool(const JobQueue::Entry&, const Report&)>;

  // Without `outlasts_refusals`, a refusal by the source ends the thread, as it is a mistake in the set-up.
  Worker(JobContext& context, Health& health, bool outlasts_refusals, ReportHandler on_report)
      : context_{context}, health_{health}, outlasts_refusals_{outlasts_refusals}, on_report_{std::move(on_report)} {}

  // Ends only by an exception.
  void run();

 private:
  struct Retry {
    Backoff backoff;
    Clock::time_point not_before;
  };
  struct Running {
    JobQueue::Entry entry;
    std::unique_ptr<Task> task;
    std::string name;
    Retry retry;
    Clock::time_point began = Clock::now();
    Clock::time_point logged = began;
    Clock::time_point stepped = began;
    bool stays = false;
  };

  // Runs `work` unless it is too soon after its last failure. False if it was not run to its end.
  bool attempt(const std::string& subject, Retry& retry, const std::function<void()>& work);
  bool write_dirty();
  void write_lookup(const Lookup& lookup, const std::vector<Tuple>& values);
  void retry_problems();
  void begin(JobQueue::Entry entry);
  Task::Step step(Running& running);
  void estimate(Running& running);

  JobContext& context_;
  Health& health_;
  const bool outlasts_refusals_;
  const ReportHandler on_report_;
  Retry dirty_retry_;
  Clock::time_point problems_retried_ = Clock::now();
  std::list<Running> running_;
};

}  // namespace tailrace
