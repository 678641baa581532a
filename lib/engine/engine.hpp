#pragma once

#include <future>

#include "lib/base/thread_group.hpp"
#include "lib/engine/indices.hpp"
#include "lib/engine/intake.hpp"
#include "lib/engine/jobs/task.hpp"
#include "lib/sink/elastic/bulk_writer.hpp"
#include "lib/sink/file/file_sink.hpp"
#include "lib/state/store.hpp"

namespace tailrace {

// Runs a feed, the reader and the sender on a thread each, and keeps the checkpoint from its own.
class Engine {
 public:
  enum class Role {
    service,   // Outlasts any outage.
    one_shot,  // Ends once its feed and its errand have, and all is delivered.
    observer,  // Writes neither state nor documents.
    dry_run,   // Prints its actions, and writes no state.
  };

  struct Options {
    Role role = Role::service;
    bool reads_tables = true;            // If not, jobs are left for a later run.
    std::string expects_generation_for;  // An alias that the errand will reindex.
    std::string only_index;              // If given, the jobs of other indices are left for a later run.
    // Runs on a thread of its own. Once it has returned, the feed is stopped at the source's end.
    std::function<void(Engine&, const std::stop_token&)> errand;
  };

  // `store` is owned by this process, and is null for those roles that write no state.
  Engine(const Config& config, Options options, Checkpoint stored, Store* store, Feed& feed, Health& health);
  ~Engine();

  // Returns true when the work is done. On a stop request it drains, saves, and returns false.
  bool run(const std::stop_token& stop);

  // The rest is for other threads.

  const Config& config() const { return config_; }
  Books& books() { return books_; }
  Output& output() { return *output_; }
  Feed& feed() { return feed_; }
  Health& health() { return health_; }
  Indices* indices() { return indices_.get(); }
  BulkWriter::Figures figures();
  // Whether the feed has opened, so that the roster is that of the rules.
  bool is_open() const { return opened_; }
  // A sentence for each way in which an index, or just this one, is known to differ.
  std::vector<std::string> differences(const std::string& index = {});
  // Waits for the checkpoint to hold all that is delivered by now.
  std::future<void> flush();
  Layout layout() const;
  // Stops the feed and the reader, drains the lanes, lets `change` work on the layout, and starts them again.
  std::future<void> while_paused(std::function<void(Layout&, const std::stop_token&)> change);
  // What a verify job found, once it has left the board.
  std::optional<Report> take_report(JobQueue::Id id);
  // Held while a reindex begins, so that of two requests at once the second joins the first.
  std::mutex& reindex_mutex() { return reindex_mutex_; }
  // Keeps a config for as long as a layout may point into it.
  const Config& keep(Config config);

 private:
  struct Session;
  using Change = std::packaged_task<void(Layout&, const std::stop_token&)>;

  std::unique_ptr<Output> open_output();
  void start_session();
  void run_feed(Intake& intake, const std::stop_token& stop);
  void run_reader(Session& session, const std::stop_token& stop);
  bool take_verdict(const JobQueue::Entry& entry, const Report& report);
  bool work_until_done(const std::stop_token& stop);
  bool apply_changes(const std::stop_token& stop);
  void keep_checkpoint(const std::stop_token& stop);
  void save(const std::stop_token& stop);
  void leave();
  void wind_down();

  const Config& config_;
  const Options options_;
  Store* const store_;
  Feed& feed_;
  Health& health_;
  Wakeup wakeup_;
  Targets targets_;
  Checkpoint saved_;
  Clock::time_point next_save_;
  std::atomic<bool> ceiling_needed_ = false;
  std::atomic<bool> opened_ = false;
  BulkWriter* outbox_ = nullptr;  // The output, where it is a real sink.
  FileSink* printer_ = nullptr;
  std::unique_ptr<Output> output_;
  Books books_;
  std::unique_ptr<Indices> indices_;
  std::mutex reindex_mutex_;

  mutable std::mutex mutex_;
  Layout layout_;
  std::list<Config> configs_;
  std::list<Change> changes_;
  std::list<std::promise<void>> flushes_;
  std::map<JobQueue::Id, Report> reports_;

  ThreadGroup helpers_{wakeup_};
  std::unique_ptr<Session> session_;
  ThreadGroup errand_{wakeup_};
};

}  // namespace tailrace
