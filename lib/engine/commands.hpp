#pragma once

#include "lib/engine/checkpointer.hpp"
#include "lib/engine/delivery/output.hpp"
#include "lib/engine/reindexer.hpp"

namespace tailrace {

// The commands that an operator can give an engine. Each waits until its work is done. Thread-safe.
//
// The service waits out an outage, but a command does not: it throws once a failure has lasted for `patience`.
class Commands {
 public:
  struct Parts {
    Clock::duration patience;
    std::function<bool()> is_open;  // Whether the feed has named its tables.
    Sink& sink;
    Output& output;
    CurrentLayout& layout;
    IndexRegistry& registry;
    Repairs& repairs;
    JobQueue& jobs;
    DirtyQueue& dirty;
    Backlogs& backlogs;
    Reindexer& reindexer;
    Checkpointer& checkpointer;
    Health& health;
  };

  struct Call {
    std::string index;   // Empty for all indices.
    bool alone = false;  // The engine was started just for this command.
    // Called periodically with the progress. It may throw to give up. `fraction` is negative if it is not known.
    std::function<void(const std::string& text, double fraction)> progress;
    std::stop_token stop;
    std::chrono::system_clock::time_point began = std::chrono::system_clock::now();
  };

  // How far a reindex goes.
  enum class Reindexing {
    whole,
    no_swap,   // It stops before the swap.
    swap,      // It goes on from there.
    rollback,  // It is whole, with the previous generation in place of a new one.
  };

  explicit Commands(Parts parts) : parts_{std::move(parts)} {}

  // Returns a report for each index.
  std::map<std::string, Report> verify(const Call& call, bool repair, bool force);
  void backfill(const Call& call);
  void retry_dead_letters(const Call& call);
  // Makes the documents with these ids again or, with none, those whose rows meet `where`. The report counts them as
  // `checked`, and as `extra` those with no row that may be another writer's.
  Report resync(const Call& call, const std::vector<std::string>& ids, const std::string& where);
  // Once a pause returns, nothing more is written to its indices.
  void set_paused(const Call& call, bool paused);
  // Begins a reindex with the config that `load` returns, or waits for the one that is under way. If the reindex fails,
  // it returns the reason.
  std::optional<std::string> reindex(const Call& call, const std::function<Config()>& load, bool force,
                                     Reindexing extent = Reindexing::whole);
  void abort_reindex(const Call& call);

  // Receives the result of a verify or a resync job.
  void take_report(JobQueue::Id id, const Report& report);

 private:
  class ReportingJobs;

  void open(const Call& call);
  std::vector<std::string> targets(const Call& call) const;
  void require_unpaused(const std::string& target) const;
  std::optional<std::string> generation_beside(const std::string& alias) const;
  void go_on_with(const JobQueue::Entry& reindex, bool force, Reindexing extent) const;
  void wait_until(const Call& call, const std::function<bool()>& holds, const std::string& target = {}) const;
  void wait_for(const Call& call, std::future<void> future) const;
  void report_progress(const Call& call) const;
  std::unique_lock<std::mutex> lock_reindexing(const Call& call);

  const Parts parts_;
  std::mutex reindex_mutex_;  // If two requests come at once, the second must join the first.
  std::mutex pause_mutex_;
  std::mutex reports_mutex_;
  std::map<JobQueue::Id, Report> reports_;
};

}  // namespace tailrace
