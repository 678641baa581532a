#pragma once

#include "lib/engine/reader/embeds.hpp"

namespace tailrace {

// The rows of one embed for some outer rows. A row that several outer rows share is stored once.
struct EmbedLevel {
  std::vector<Tuple> keys;
  std::vector<Embedded> objects;           // With their own members only, or the bare value of a `pluck`.
  std::vector<std::vector<size_t>> lists;  // For each outer row, its indices into `objects`.
  std::map<size_t, std::string> faults;    // By outer row, why its list could not be read.
  size_t bytes = 0;
  bool overflowed = false;  // It was cut short at one of the limits.
};

struct EmbedQuery {
  const Table& outer;
  const Places& outer_key;
  const EmbedPlan& plan;
  size_t most_objects;
  size_t most_bytes;
};

EmbedLevel fetch_level(Database& database, RowErrors& errors, const EmbedQuery& query,
                       const std::vector<Tuple>& outer_keys);

}  // namespace tailrace
