#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "lib/base/health.hpp"
#include "lib/model/index_state.hpp"
#include "lib/model/job.hpp"
#include "lib/sink/sink.hpp"

namespace tailrace {

// Keeps a failing target from holding up the others. Thread-safe.
//
// Changes that a target cannot take wait here as keys. The checkpoint stores the keys, so its position can advance. The
// reader retries some of them from time to time: twice as many after a success, and half as many after a failure. That
// also separates a row that cannot be read from the rows around it.
//
// A target is *parked* if none of its documents can be written or read. Then all its changes come here without being
// tried, and its jobs pause, until a retry succeeds. A *paused* target is parked, and gets no retries.
//
// A member of a family can have a backlog of its own. What is asked or said about a family includes those.
class Backlogs {
 public:
  Backlogs(const std::map<std::string, Backlog>& stored, Health& health, Wakeup& reader, Pauses pauses = {});
  Backlogs(const Backlogs&) = delete;
  ~Backlogs();

  // Work that has failed.

  void park(const std::string& target, const std::exception& cause, const std::string& family = {});
  void take_back(Returned returned);
  // Keeps keys that could not be read. It parks the target if reads keep failing, or if `parks` is set.
  void defer(const std::string& target, DirtyKeys keys, const std::exception& cause, bool parks);
  void note_success(const std::string& target);

  // New work.

  bool is_parked(const std::string& target) const;
  // Whether divert() would take an action for this target.
  bool diverts(const std::string& target, bool from_reader);
  // Takes actions whose member is not ready, whether or not it is parked.
  void keep(const Actions& actions);
  // Moves the actions for parked targets into their backlogs, and returns the others. The result refers to `actions` if
  // no target is parked, and to `rest` otherwise.
  const Actions& divert(const Actions& actions, bool from_reader, Actions& rest);
  // Removes from `keys` the ones that are not worth reading now. The backlog keeps them.
  void divert(const std::string& target, DirtyKeys& keys);

  // Retries. A target has at most one retry under way.

  std::vector<std::string> due() const;
  // Returns the part of the backlog to try now.
  Backlog begin_retry(const std::string& target);
  // `took` is how long the attempt kept the reader from other work.
  void fail_retry(const std::string& target, const std::exception& cause, Clock::duration took);
  // Call it once the sink has answered the retry's writes. If it returns true, keys were dropped: the caller must queue
  // a reconcile, and then call reconcile_queued().
  bool end_retry(const std::string& target);
  void reconcile_queued(const std::string& target);
  // Puts the keys of unfinished retries back, after the reader was stopped.
  void cancel_retries();

  // Pauses.

  // Each of the `known` targets that is resumed stays parked until a retry, which checks its index.
  void set_pauses(Pauses pauses, const IndexStates& known);
  Pauses pauses() const;
  bool is_paused(const std::string& target) const;

  // Generations.

  // Parks the target and drops all its changes, until forget(). The caller then has to reconcile it.
  void suspend(const std::string& target);
  bool is_suspended(const std::string& target) const;
  void forget(const std::string& target);

  // Whether the target has a backlog.
  bool owes(const std::string& target) const;
  // The targets that have a backlog and are neither suspended nor paused.
  std::set<std::string> targets() const;
  // The same targets, each with the cause of its backlog.
  std::map<std::string, std::string> causes() const;
  std::map<std::string, Backlog> durable() const;

 private:
  struct Entry : Backlog {
    bool parked = false;
    bool suspended = false;
    unsigned failed_reads = 0;  // Consecutive failed reads of new keys.
    DirtyKeys untried;          // Some of the keys that came while it was parked, and may be readable.
    size_t widest_key = 0;      // In bytes.
    size_t retry_size = 64;
    Backoff backoff;
    Clock::time_point not_before;
    std::optional<Backlog> retrying;
    bool retry_returned = false;  // The sink gave actions back while the retry was under way.

    size_t size() const { return keys.size() + deleted.size(); }
  };

  static const std::string& owner_of(const std::pair<const std::string, Entry>& entry);
  bool is_waiting_for_operator(const std::pair<const std::string, Entry>& entry) const;
  Entry* diverting(const std::string& target, bool from_reader);
  static void add(Entry& entry, const Action& action);
  void erase_members_of(const std::string& family);
  Entry& fail(const std::string& target, const std::exception& cause, bool parks);
  void set_parked(Entry& entry, bool parked);
  static void add(Entry& entry, Backlog more);
  static void put_retry_back(Entry& entry);
  static void slow_down(Entry& entry, Clock::duration took);
  void keep_within_bounds();
  void erase_if_done(const std::string& target);

  Health& health_;
  Wakeup& reader_;
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  Pauses pauses_;
  std::atomic<size_t> parked_;  // The number of parked targets and pauses. While it is 0, callers skip the lock.
  std::minstd_rand random_;
};

// The pause after a read that failed after `took`. The reader served no other target meanwhile, so a slow failure must
// not be repeated soon.
inline Clock::duration pause_after_failure(Backoff& backoff, Clock::duration took) {
  return std::max<Clock::duration>(backoff.next(), 3 * (took - 1s));
}

}  // namespace tailrace
