#pragma once

#include <list>
#include <mutex>

#include "lib/base/wait.hpp"
#include "lib/model/actions.hpp"
#include "lib/model/job.hpp"

namespace tailrace {

// The jobs, and which may run. A job's progress counts for the checkpoint only once the sink has what it wrote.
// Thread-safe.
class JobQueue {
 public:
  using Id = uint64_t;

  struct Entry {
    Id id;
    Job job;
    bool begun = false;
    uint64_t rows_expected = 0;
    double rows_per_second = 0;
  };

  // `reader` is rung when there is something new to begin.
  JobQueue(std::vector<Job> stored, Wakeup& reader);

  // Joins a like job that has not begun. So a trigger during a pass queues one more pass, however often it comes.
  Id add(Job job);
  // Marks the jobs that may run now as begun. A reconcile rests after the last one, unless someone is in a hurry.
  std::vector<Entry> begin_due(Clock::time_point now);
  void hurry();
  // Leaves the jobs of all other targets to a later run. Empty for no such limit.
  void work_only_on(std::string target);
  // The reader was stopped: the jobs are to be begun again, from their cursors.
  void release_all();

  // `ticket` is the last action that this progress stands on.
  void advance(Id id, const Job& job, Ticket ticket, uint64_t rows_expected);
  void finish(Id id, Ticket ticket);
  // Sets the job aside for the operator or, with no failure, takes it up again.
  void set_failure(Id id, std::string failure);
  void cancel(Id id);
  void cancel_all(const std::string& target);
  void retarget(const std::string& from, const std::string& to);

  // Those that are not finished.
  std::vector<Entry> entries() const;
  std::optional<Entry> find(Id id) const;
  Id last_id() const;
  // Whether a job up to this id will still write to the target.
  bool will_write(const std::string& target, Id up_to) const;
  // Whether all is done but for what waits for the operator or a later run.
  bool idle() const;

  void settle(Ticket delivered);
  // The jobs as a checkpoint may hold them.
  std::vector<Job> durable() const;

 private:
  struct Slot : Entry {
    Job durable;
    std::optional<std::pair<Ticket, Job>> pending;
    std::optional<Ticket> finished;
    Clock::time_point began;
    uint64_t rows_at_begin = 0;
  };

  Slot* slot(Id id);
  bool is_set_aside(const Job& job) const;
  bool may_begin(const Slot& candidate, Clock::time_point now) const;

  Wakeup& reader_;
  mutable std::mutex mutex_;
  std::list<Slot> slots_;
  std::map<std::string, Clock::time_point> resting_until_;  // By target.
  std::string only_target_;
  Id last_id_ = 0;
  bool hurried_ = false;
};

}  // namespace tailrace
