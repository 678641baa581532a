#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "lib/base/health.hpp"
#include "lib/model/job.hpp"
#include "lib/sink/sink.hpp"

namespace tailrace {

// Keeps one target's trouble from holding up the others. Thread-safe.
//
// Changes that a target cannot take wait here as keys. The checkpoint stores them, so it can move on. The reader tries
// a few of them again from time to time, and takes twice as many after each success and half as many after a failure.
// That also separates a row that cannot be read from the rows around it.
//
// A target is *parked* if none of its documents can be written or read. Then all its changes come here without being
// tried, and its jobs rest, until a retry succeeds.
class Backlogs {
 public:
  Backlogs(std::map<std::string, Backlog> stored, Health& health, Wakeup& reader);
  Backlogs(const Backlogs&) = delete;
  ~Backlogs();

  // Work that has failed.

  void park(const std::string& target, const std::exception& cause);
  void take_back(Returned returned);
  // These keys could not be read. The target is parked if that keeps happening, or if `parks` says so.
  void defer(const std::string& target, DirtyKeys keys, const std::exception& cause, bool parks);
  void note_success(const std::string& target);

  // New work.

  bool is_parked(const std::string& target) const;
  // Keeps the actions for parked targets. Returns the others, which are in `rest` unless they are all of `actions`.
  const Actions& divert(const Actions& actions, bool from_reader, Actions& rest);
  // Takes out of `keys` those that are not worth reading now.
  void divert(const std::string& target, DirtyKeys& keys);

  // Retries. A target has one at a time.

  std::vector<std::string> due() const;
  // Returns the part of the backlog to try now.
  Backlog begin_retry(const std::string& target);
  // `took` is how long the attempt kept the reader from other work.
  void fail_retry(const std::string& target, const std::exception& cause, Clock::duration took);
  // Call it once the sink is done with what the retry wrote. Returns true if the caller is to queue a reconcile for
  // keys that were dropped, and then to call reconcile_queued().
  bool end_retry(const std::string& target);
  void reconcile_queued(const std::string& target);
  // The reader was stopped in the middle of them.
  void cancel_retries();

  // Generations.

  // Parks the target and drops all its changes, until forget(). The caller then has to reconcile it.
  void suspend(const std::string& target);
  bool is_suspended(const std::string& target) const;
  void forget(const std::string& target);

  // Whether the target has changes here.
  bool owes(const std::string& target) const;
  // Those that have, without the suspended ones.
  std::set<std::string> targets() const;
  // The same, each with why.
  std::map<std::string, std::string> causes() const;
  std::map<std::string, Backlog> durable() const;

 private:
  struct Entry : Backlog {
    bool parked = false;
    bool suspended = false;
    unsigned failed_reads = 0;  // Of new keys, in a row.
    DirtyKeys untried;          // Some of `keys` that came while it was parked. They may be ones that can be read.
    size_t widest_key = 0;      // In bytes.
    size_t retry_size = 64;
    Backoff backoff;
    Clock::time_point not_before;
    std::optional<Backlog> retrying;
    bool retry_bounced = false;  // The sink gave actions back while the retry was under way.

    size_t size() const { return keys.size() + deleted.size(); }
  };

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
  std::atomic<size_t> parked_ = 0;  // Spares the lock while all is well.
  std::minstd_rand random_;
};

// The pause after a failed read that took this long. Meanwhile the reader served no other target, so a slow failure
// must not come round again soon.
inline Clock::duration pause_after_failure(Backoff& backoff, Clock::duration took) {
  return std::max<Clock::duration>(backoff.next(), 3 * (took - 1s));
}

}  // namespace tailrace
