#pragma once

#include <boost/json/value.hpp>

#include "lib/base/health.hpp"
#include "lib/sink/outbox.hpp"
#include "lib/state/board.hpp"
#include "lib/state/checkpoint.hpp"

namespace tailrace {

class Engine;

// How things stand at one moment.
struct Status {
  enum class Phase { stopped, standby, starting, running };

  Phase phase = Phase::stopped;
  std::optional<LogPosition> position;  // Up to which the sink has all.
  double lag_seconds = 0;               // The age of the oldest change that it lacks.
  std::map<std::string, IndexState> indices;
  std::map<std::string, size_t> dead_letters;  // By index.
  std::vector<Board::Entry> jobs;
  Outbox::Figures figures;
  size_t dirty_documents = 0;
  std::vector<Health::Trouble> troubles;
  std::vector<Health::Trouble> recent;
};

Status status_of(Engine& engine);
boost::json::value to_json(const Status& status);

}  // namespace tailrace
