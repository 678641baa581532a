#pragma once

#include <boost/json/value.hpp>

#include "lib/base/health.hpp"
#include "lib/engine/delivery/job_queue.hpp"
#include "lib/sink/sink.hpp"
#include "lib/state/checkpoint.hpp"

namespace tailrace {

class Engine;

// A snapshot of the service's state. schemas/status.schema.json describes it as JSON.
struct Status {
  enum class Phase {
    stopped,    // No process owns the state.
    elsewhere,  // A process owns it, or did until it died, and cannot be asked.
    standby,
    starting,
    running,
  };

  Phase phase = Phase::stopped;
  std::string owner;                  // Set if another process owns the state.
  SourcePosition position;            // All changes up to here are delivered.
  std::optional<double> lag_seconds;  // The age of the oldest undelivered change. A checkpoint has none.
  std::map<std::string, IndexState> indices;
  DeadLetters dead_letters;
  std::vector<JobQueue::Entry> jobs;
  std::vector<JobQueue::Entry> audits;  // They are kept apart, since an index with one is up to date all the same.
  SinkFigures figures;
  std::map<std::string, std::string> parked;  // By index, why changes wait for it.
  Pauses paused;
  size_t dirty_documents = 0;
  std::vector<Health::Trouble> troubles;
  std::vector<Health::Trouble> recent;
  std::optional<std::chrono::system_clock::time_point> counted_since;  // When the figures were zero.
  std::map<std::string, uint64_t> audit_differences;

  // Whether changes can be delivered.
  bool ready() const { return phase == Phase::running && troubles.empty(); }
  // While the source is not being read, nobody can tell what waits there, and `lag_seconds` is only a stand-in.
  bool is_lag_known() const;
  size_t dead_letters_in(const std::string& index) const;
  uint64_t audit_differences_in(const std::string& index) const;
};

Status status_of(Engine& engine, const Health& health);
// The first is for a service with no engine yet. In both, `owner` is another process that holds the state, or empty.
Status status_of(const Health& health, const std::string& owner);
Status status_of(const Checkpoint& stored, const std::string& owner);

std::string_view name_of(Status::Phase phase);
// "waiting", "running", "failed" or, for a reindex that waits for its swap, "ready".
std::string_view state_of(const JobQueue::Entry& entry);

boost::json::object to_json(const Status& status);

}  // namespace tailrace
