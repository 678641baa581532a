// A model of the sink: one index, with external versions, tombstones and shards.
#pragma once

#include "test/simulation/source.hpp"

namespace tailrace::simulation {

// A promise was broken.
class Violation : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Answer {
  long status = 0;  // Zero if none came.
  std::string body;
};

class Sink {
 public:
  // Fewer than shelves, so that some routings share a shard.
  static constexpr size_t kShards = 2;
  // The turn of a request's sender as the owner of the state, and the request's number. The sink does not go by it.
  using Age = std::pair<size_t, size_t>;

  Sink(Dice& dice, bool heeds_versions) : dice_{dice}, heeds_versions_{heeds_versions} {}

  Answer bulk(std::string_view body, Age age, size_t fault_percent);
  // Another program writes a document as it is, with a higher version.
  void raise_a_version();

  // Empty if there is none.
  const std::string& document(size_t id, size_t shard) const { return slots_[id][shard].document; }

 private:
  struct Slot {
    std::string document;
    uint64_t version = 0;  // It outlives the document.
    Age age;
  };

  std::string apply(std::string_view head, std::string_view document, Age age);

  Dice& dice_;
  const bool heeds_versions_;
  const bool names_versions_ = dice_.chance(80);
  std::array<std::array<Slot, kShards>, kIds> slots_;
};

}  // namespace tailrace::simulation
