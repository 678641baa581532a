#pragma once

#include "lib/engine/current_layout.hpp"
#include "lib/engine/delivery/dirty_queue.hpp"
#include "lib/engine/indices/index_manager.hpp"
#include "lib/engine/jobs/task.hpp"

namespace tailrace {

// Builds a new generation of an index beside the live one, and swaps it in. Thread-safe.
//
// A generation is a second target for the same tables. The stream writes to both, a backfill fills the new one, and
// then a job of the kind `reindex` verifies it.
class Reindexer {
 public:
  struct Parts {
    const Config& config;
    Connector connect;
    Sink& sink;
    CurrentLayout& layout;
    IndexRegistry& registry;
    IndexManager& indices;
    Repairs& repairs;
    JobQueue& jobs;
    DirtyQueue& dirty;
    Backlogs& backlogs;
    Health& health;
  };

  explicit Reindexer(Parts parts);

  std::optional<JobQueue::Entry> find(const std::string& alias) const;
  // Creates the next generation with the rules of `config`, or takes the previous one, and starts to fill it. `job` is
  // the reindex, with the alias as its target. Throws SetupError if the index may not be replaced.
  std::future<void> begin(Job job, Config config, const std::stop_token& stop);
  // Goes on with a reindex that has failed or waits for its swap, or that was begun with other options.
  void resume(const JobQueue::Entry& entry, bool force, bool holds_swap);
  std::future<void> abort(const Job& job);

  // Receives the result of verifying the generation, and requests the swap, holds it or fails the reindex.
  void conclude(const JobQueue::Entry& entry, const Report& report, const std::stop_token& stop);
  // Fails each reindex whose generation cannot be written or read.
  void fail_stuck();

 private:
  std::string next_generation(IndexClient& client, const std::string& alias, const std::stop_token& stop) const;
  std::string previous_generation(IndexClient& client, const std::string& alias, const std::stop_token& stop) const;
  void hold_swap(const JobQueue::Entry& entry, const std::stop_token& stop);
  void create_generation(const Layout& planned, const std::string& generation, const std::stop_token& stop);
  void swap_in(const JobQueue::Entry& entry, Layout& layout, const std::stop_token& stop);
  std::string promote(const JobQueue::Entry& entry, const Layout& layout, const std::stop_token& stop);
  bool has_dead_letters(const std::string& target) const;
  void fail(const JobQueue::Entry& entry, const std::string& why);
  void forget(const std::string& target, const std::string& successor);

  const Parts parts_;
};

}  // namespace tailrace
