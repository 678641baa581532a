#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace tailrace {

// The external version of each request: a counter that only rises, and never passes a ceiling that this process has
// stored. The next owner of the state starts above that ceiling, so none of our requests can overwrite its writes.
class Versions {
 public:
  // Half of the sink's range. A document with a higher version leaves too little room to keep counting.
  static constexpr uint64_t kHighest = uint64_t{1} << 62;

  Versions(uint64_t clock_microseconds, uint64_t stored_ceiling)
      : next_{std::max(clock_microseconds, stored_ceiling + 1)} {}

  bool available() const { return next_ <= ceiling_; }
  uint64_t take() { return next_++; }

  // The ceiling to put into the next checkpoint. It stays the same until half of the room below it is used.
  uint64_t wanted_ceiling() const { return running_low() ? next_ + kRoom : ceiling_; }
  bool running_low() const { return ceiling_ < next_ + kRoom / 2; }
  void ceiling_stored(uint64_t ceiling) { ceiling_ = std::max(ceiling_, ceiling); }

  // Call it when someone else wrote `version`, perhaps a new owner of the state. The counter then needs a new ceiling,
  // and storing that proves that the state is still ours.
  void overtake(uint64_t version) {
    if (version >= next_) next_ = std::max(version, ceiling_) + 1;
  }
  // Like overtake(), for a sink that does not say which version it holds.
  void leap() { overtake(std::min(next_ + next_ / 8, kHighest)); }

 private:
  static constexpr uint64_t kRoom = 100'000;

  uint64_t next_;
  uint64_t ceiling_ = 0;
};

}  // namespace tailrace
