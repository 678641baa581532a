#pragma once

#include "lib/model/dead_letters.hpp"
#include "lib/model/index_state.hpp"
#include "lib/model/job.hpp"
#include "lib/model/position.hpp"

namespace tailrace {

// All that tailrace remembers between runs. schemas/checkpoint.schema.json describes its stored form.
struct Checkpoint {
  static constexpr int kFormat = 2;

  SourcePosition position;
  PreparedTransactions prepared;
  IndexStates indices;
  std::vector<Job> jobs;
  std::map<std::string, Backlog> backlogs;  // By target.
  DeadLetters dead_letters;
  ColumnsBeside exclusions;
  Pauses paused;
  uint64_t version_ceiling = 0;
  uint32_t server_id = 0;  // Identifies this state to the source, for example as a replica.

  bool operator==(const Checkpoint&) const = default;
};

std::string serialize(const Checkpoint& checkpoint);
// Throws a SetupError that names `place`, unless the text is a whole checkpoint of this format or an earlier one.
Checkpoint parse_checkpoint(std::string_view text, const std::string& place);

}  // namespace tailrace
