#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "lib/base/wait.hpp"
#include "lib/model/actions.hpp"
#include "lib/model/job.hpp"

namespace tailrace {

// Holds the jobs, and decides which may run. A job's progress goes into a checkpoint only once the job's writes are
// delivered. Thread-safe.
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

  // Each group of jobs has a thread of its own, so that a change never waits for a pass over whole tables.
  enum class Group { changes, passes };

  explicit JobQueue(std::vector<Job> stored);

  // It is notified when the group may have a job to begin.
  Wakeup& wakeup_of(Group group) { return wakeups_.at(static_cast<size_t>(group)); }
  // It is notified when a job has finished.
  Broadcast& endings() { return endings_; }

  // Merges the job into one of the same kind that has not begun, if there is one. So however often a table is truncated
  // during a reconcile, only one more reconcile follows.
  Id add(Job job);

  // Marks the jobs that may run now as begun, and returns them. A target's reconciles have a pause between them.
  std::vector<Entry> begin_due(Group group, Clock::time_point now);
  // Drops the pauses between reconciles from now on, because someone is waiting for the run to end.
  void hurry();
  // Leaves the jobs of all other targets to a later run. An empty name lifts that limit.
  void work_only_on(std::string target);
  // Until this is called, audits are only kept for a later run. They then run one at a time.
  void allow_audits();
  // If the target has an audit, that starts again from its first row.
  void restart_audit(const std::string& target);
  bool is_left_for_later(const std::string& target) const;
  // Call it after the group's thread was stopped. Its jobs will begin again from their cursors.
  void release_all(Group group);
  // A job is stalled while its own target fails. It does not count as running then, so another job can begin.
  void set_stalled(Id id, bool stalled);
  // `ticket` is the last action that this progress depends on.
  void advance(Id id, const Job& job, Ticket ticket, uint64_t rows_expected);
  void finish(Id id, Ticket ticket);
  // `change` gives the job a reason to wait for the operator, such as a failure.
  void set_aside(Id id, const std::function<void(Job&)>& change);
  // Queues the changed job again without its failure.
  void take_up_again(Id id, const std::function<void(Job&)>& change);
  void cancel(Id id);
  void cancel_all(const std::string& target, bool (*is_meant)(const Job&));
  void retarget(const std::string& from, const std::string& to);

  // These leave out finished jobs.
  std::vector<Entry> entries() const;
  std::vector<Entry> entries(Job::Kind kind) const;
  std::optional<Entry> find(Id id) const;
  bool is_begun(Id id) const;
  size_t running(Job::Kind kind) const;
  bool any_of(const std::string& target, const std::function<bool(const Entry&)>& test) const;
  bool has_audit(const std::string& target) const;
  // Whether an unfinished job with an id of at most `up_to` writes to the target.
  bool will_write(const std::string& target, Id up_to = UINT64_MAX) const;
  // The targets with jobs to do, apart from audits and jobs that wait for the operator or for a later run.
  // It stops at `most` of those that `counts` accepts.
  std::set<std::string> busy_targets(size_t most, const std::function<bool(const std::string&)>& counts) const;
  Id last_id() const;

  void settle(Ticket delivered);
  // The jobs to store in a checkpoint, with only the progress that is delivered.
  std::vector<Job> durable() const;

 private:
  struct Slot : Entry {
    Job durable;
    std::optional<std::pair<Ticket, Job>> pending;  // Progress whose writes are not delivered yet.
    std::optional<Ticket> finished;
    Clock::time_point began;
    uint64_t rows_at_begin = 0;
  };

  Slot* slot(Id id);
  Id insert(Job job);
  void erase(Id id);
  void set_waiting(Slot& slot);
  const std::set<Id>& ids_of(const std::string& target) const;
  bool has_room_for_values(const Job& job);
  bool is_set_aside(const Job& job) const;
  bool may_begin(const Slot& candidate, Clock::time_point now) const;

  std::array<Wakeup, 2> wakeups_;
  Broadcast endings_;
  mutable std::mutex mutex_;
  std::map<Id, Slot> slots_;
  std::map<std::string, std::set<Id>> by_target_;
  std::map<Job::Kind, std::set<Id>> waiting_;
  std::map<Job::Kind, std::set<Id>> running_;               // Without the stalled ones.
  std::map<std::string, Clock::time_point> resting_until_;  // By target.
  std::string only_target_;
  Id last_id_ = 0;
  bool hurried_ = false;
  bool allows_audits_ = false;
};

}  // namespace tailrace
