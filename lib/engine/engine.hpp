#pragma once

#include "lib/engine/audit_timer.hpp"
#include "lib/engine/commands.hpp"
#include "lib/engine/jobs/job_context.hpp"
#include "lib/engine/reconcile_timer.hpp"
#include "lib/source/feed.hpp"

namespace tailrace {

// A snapshot of an engine's state.
struct EngineStatus {
  SourcePosition position;  // The sink has everything up to here.
  std::optional<std::chrono::system_clock::time_point> oldest_undelivered;
  IndexStates indices;
  DeadLetters dead_letters;
  std::vector<JobQueue::Entry> jobs;
  std::map<std::string, std::string> parked;  // By target, why it has a backlog.
  Pauses paused;
  SinkFigures figures;
  size_t dirty_keys = 0;
  std::chrono::system_clock::time_point began;  // When the figures were zero.
  std::map<std::string, uint64_t> audit_differences;
};

// Keeps the indices of one sink equal to the tables of one source. It connects the parts, and has no thread of its own:
// a Runner calls the steps below from its threads, and a simulation can call them in any order on one.
class Engine {
 public:
  // All of these must outlive the engine.
  struct Ports {
    Feed& feed;
    Connector connect;
    Sink& sink;
    Store& store;
    Health& health;
  };

  struct Options {
    bool is_read_only = false;           // The engine only compares, and changes nothing in the sink.
    bool reads_tables = true;            // If not, jobs are left for a later run.
    std::string expects_generation_for;  // An index that is about to be reindexed.
    std::string only_index;              // If given, the jobs of other indices are left for a later run.
    bool audits = false;                 // Only a service does. Any other run leaves the stored audits as they are.
  };

  // What is left to do.
  struct Outstanding {
    bool changes = false;           // Some change that the feed has published is not delivered.
    bool actions = false;           // The sink has not acknowledged all that was submitted.
    std::set<std::string> targets;  // These have jobs or a backlog.
  };

  // `wakeup` is notified when maintain() should be called earlier than usual.
  Engine(const Config& config, Options options, const Ports& ports, Checkpoint stored, Wakeup& wakeup);

  // The steps, which a Runner or a simulation calls.

  // Makes the receiver for one run of the feed.
  std::unique_ptr<Receiver> open_receiver(const std::stop_token& stop);
  // These run until they are stopped, each call on its own thread. Call them only after has_published() is true.
  void read_changes(const std::stop_token& stop);
  void run_jobs(JobQueue::Group group, const std::stop_token& stop);
  // Checks the next few indices. Call it every few seconds.
  void check_indices(const std::stop_token& stop) { indices_.check_next(stop); }
  // Saves the checkpoint if that is due. Call it at least every Checkpointer::kSaveEvery, always from the same thread.
  void maintain(const std::stop_token& stop);
  void save(const std::stop_token& stop);
  // Before change_layout(), destroy the receiver, stop the readers, and wait until no action is outstanding.
  bool wants_layout_change() const { return layout_.has_changes(); }
  void change_layout(const std::stop_token& stop);
  // Call it once the feed has ended. Reconciles then run without pauses between them, and no timer adds more.
  void hurry();

  // Any thread may call the rest.

  // has_published() tells whether the feed has published a position under the present layout, and is_open() whether it
  // has ever published one.
  bool has_published() const { return has_published_; }
  bool is_open() const { return is_open_; }
  // Listing thousands of targets takes time, so it may stop once it has `enough_targets`.
  Outstanding outstanding(size_t enough_targets = SIZE_MAX);
  EngineStatus status();
  // A sentence for each way in which an index is known to differ from its tables. An empty `index` means all indices.
  std::vector<std::string> differences(const std::string& index = {});
  Commands& commands() { return commands_; }

 private:
  Layout first_layout(const Checkpoint& stored);
  void conclude_audit(const std::string& target, const Report& report);
  ReaderParts reader_parts();

  const Config& config_;
  const Options options_;
  const Ports ports_;
  const uint32_t state_id_;
  const std::chrono::system_clock::time_point began_ = std::chrono::system_clock::now();
  Wakeup& wakeup_;
  Wakeup reader_wakeup_;
  std::atomic<bool> has_published_ = false;
  std::atomic<bool> is_open_ = false;

  Targets targets_;
  Exclusions exclusions_;
  CurrentLayout layout_;
  SourceEpoch epoch_;

  DirtyQueue dirty_{reader_wakeup_};
  Backlogs backlogs_;
  JobQueue jobs_;
  Members members_;
  Output output_;
  PositionTracker positions_;
  CatchUp catch_up_{ports_.feed, positions_, jobs_, backlogs_, output_};

  IndexRegistry registry_;
  Repairs repairs_;
  IndexManager indices_;

  std::optional<ReconcileTimer> timer_;
  std::optional<AuditTimer> audit_timer_;
  Reindexer reindexer_;
  Checkpointer checkpointer_;
  Commands commands_;
};

}  // namespace tailrace
