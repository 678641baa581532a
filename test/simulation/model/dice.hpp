#pragma once

#include <atomic>
#include <cstdint>
#include <initializer_list>

namespace tailrace::simulation {

// The only source of chance. It uses no distribution of the standard library, as those differ between vendors.
// Thread-safe.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_{seed} {}

  // This is SplitMix64.
  uint64_t next() {
    uint64_t bits = state_.fetch_add(0x9e3779b97f4a7c15, std::memory_order_relaxed);
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  size_t below(size_t limit) { return next() % limit; }
  bool chance(size_t percent) { return below(100) < percent; }
  template <typename T = int>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[below(values.size())];
  }

 private:
  std::atomic<uint64_t> state_;
};

}  // namespace tailrace::simulation
