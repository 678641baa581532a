#pragma once

#include "lib/base/health.hpp"
#include "lib/engine/dirty_queue.hpp"
#include "lib/engine/index_registry.hpp"
#include "lib/engine/jobs/job_queue.hpp"
#include "lib/engine/position_tracker.hpp"
#include "lib/engine/routing/exclusions.hpp"
#include "lib/sink/output.hpp"

namespace tailrace {

uint32_t random_server_id();
// Why an index is known to differ, dead letters aside.
std::vector<std::string> problems_of(const std::string& target, const IndexState& state);

// All that the threads owe the indices, and from which a checkpoint is made. Thread-safe.
class Books {
 public:
  // What becomes of repairs that nobody asked for.
  enum class Repairs { made, reported, ignored };

  Books(const Checkpoint& stored, Output& output, Health& health, Repairs repairs = Repairs::made);

  // Queues a job that a change calls for, and logs why.
  void queue(Job job);
  // Records, and logs once, that the index differs in a way that tailrace will not repair by itself.
  void declare_drift(const std::string& target, const std::string& why);
  uint64_t drifts_declared(const std::string& target);
  // Unless more was declared since that count, which a pass that was under way may have missed.
  void clear_drift(const std::string& target, uint64_t declared);
  // Records why a table's documents are not kept up; an empty problem says that they are again.
  void set_problem(const std::string& target, const TableName& table, const std::string& problem);
  // A sentence for each way in which an index, or `only` that one, is known to differ, dead letters aside.
  std::vector<std::string> differences(const std::string& only = {}) const;

  // The last mark that the sink has all of.
  uint64_t passed_mark();
  bool all_delivered();
  // Fills in the stream, the indices and the jobs. Only one thread may call it.
  void enter_into(Checkpoint& checkpoint);

  Wakeup reader_wakeup;
  PositionTracker ledger;
  DirtyQueue dirty{reader_wakeup};
  JobQueue board;
  IndexRegistry roster;
  Exclusions exclusions;
  const uint32_t server_id;  // Ours as a replica, unless the config gives one.
  // Rises whenever the stream connects, or passes a change of a table's definition.
  std::atomic<uint64_t> schema_epoch = 0;
  // The last mark that a crash cannot undo: the sink has all of it, and the stored checkpoint its jobs.
  std::atomic<uint64_t> saved_mark = 0;

 private:
  Output& output_;
  Health& health_;
  const Repairs repairs_;
  std::mutex mutex_;
  std::map<std::string, uint64_t> drifts_declared_;
  std::map<std::pair<std::string, std::string>, Clock::time_point> logged_;  // By target and reason.
};

}  // namespace tailrace
