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
  // Creates the next generation with the rules of `config`, and starts to fill it. Throws SetupError if the index may
  // not be replaced.
  std::future<void> begin(const std::string& alias, Config config, bool force, const std::stop_token& stop);
  // Tries a failed reindex again.
  void resume(const JobQueue::Entry& entry, bool force);
  std::future<void> abort(const std::string& generation);

  // Receives the result of verifying the generation, and either requests the alias swap or fails the reindex.
  void conclude(const JobQueue::Entry& entry, const Report& report);
  // Fails each reindex whose generation cannot be written or read.
  void fail_stuck();

 private:
  void require_replaceable(const std::optional<IndexInfo>& index, const std::string& alias, bool force) const;
  void create_generation(const Layout& planned, const std::string& generation, const std::stop_token& stop);
  void swap_in(const JobQueue::Entry& entry, Layout& layout, const std::stop_token& stop);
  std::optional<IndexInfo> promote(const JobQueue::Entry& entry, const Layout& layout, const std::stop_token& stop);
  bool has_dead_letters(const std::string& target) const;
  void fail(const JobQueue::Entry& entry, const std::string& why);
  void forget(const std::string& target, const std::string& successor);

  const Parts parts_;
};

}  // namespace tailrace
