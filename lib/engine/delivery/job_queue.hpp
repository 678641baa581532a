#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "lib/base/wait.hpp"
#include "lib/model/actions.hpp"
#include "lib/model/job.hpp"

namespace tailrace {

// The jobs, and which of them may run. A checkpoint holds a job's progress only once the sink has what the job wrote.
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

  // It wakes `reader` when there is a new job to begin.
  JobQueue(std::vector<Job> stored, Wakeup& reader);

  // Merges the job into one of the same kind that has not begun, if there is one. So however often a table is truncated
  // during a reconcile, only one more reconcile follows.
  Id add(Job job);

  // Marks the jobs that may run now as begun, and returns them. A reconcile rests after the one before it.
  std::vector<Entry> begin_due(Clock::time_point now);
  // From now on no job rests, because someone waits for the end.
  void hurry();
  // Leaves the jobs of all other targets to a later run. An empty name lifts that limit.
  void work_only_on(std::string target);
  bool is_left_for_later(const std::string& target) const;
  // The reader was stopped, so the jobs are to be begun again from their cursors.
  void release_all();
  // A job that is stuck on its own target leaves its place among the running ones to another.
  void set_stalled(Id id, bool stalled);
  // `ticket` is the last action that this progress depends on.
  void advance(Id id, const Job& job, Ticket ticket, uint64_t rows_expected);
  void finish(Id id, Ticket ticket);
  // Sets the job aside for the operator.
  void fail(Id id, std::string failure);
  // Returns its new id.
  Id take_up_again(Id id, bool forced);
  void cancel(Id id);
  void cancel_all(const std::string& target, bool (*is_meant)(const Job&));
  void retarget(const std::string& from, const std::string& to);

  // These leave out finished jobs.
  std::vector<Entry> entries() const;
  std::vector<Entry> entries(Job::Kind kind) const;
  std::optional<Entry> find(Id id) const;
  bool is_begun(Id id) const;
  bool any_of(const std::string& target, const std::function<bool(const Entry&)>& test) const;
  // Whether a job up to this id has yet to write to the target.
  bool will_write(const std::string& target, Id up_to = UINT64_MAX) const;
  // The targets with jobs to do, apart from jobs that wait for the operator or for a later run.
  std::set<std::string> busy_targets() const;
  Id last_id() const;

  void settle(Ticket delivered);
  // The jobs as a checkpoint may hold them.
  std::vector<Job> durable() const;

 private:
  struct Slot : Entry {
    Job durable;
    std::optional<std::pair<Ticket, Job>> pending;  // Progress that the sink has not caught up with.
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

  Wakeup& reader_;
  mutable std::mutex mutex_;
  std::map<Id, Slot> slots_;
  std::map<std::string, std::set<Id>> by_target_;
  std::map<Job::Kind, std::set<Id>> waiting_;
  std::map<Job::Kind, std::set<Id>> running_;               // Without the stalled ones.
  std::map<std::string, Clock::time_point> resting_until_;  // By target.
  std::string only_target_;
  Id last_id_ = 0;
  bool hurried_ = false;
};

}  // namespace tailrace
