#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace tailrace::simulation {

// The only source of chance. It uses no distribution of the standard library, as those differ between vendors.
class Dice {
 public:
  explicit Dice(uint64_t seed) : random_{seed} {}

  size_t below(size_t limit) { return random_() % limit; }
  bool chance(size_t percent) { return below(100) < percent; }
  size_t one_of(std::initializer_list<size_t> values) { return values.begin()[below(values.size())]; }

  // The place of one weight, each as likely as it is heavy.
  size_t by_weight(const auto& weights) {
    size_t total = 0;
    for (const size_t weight : weights) total += weight;
    size_t place = 0;
    for (size_t left = below(total); left >= weights[place]; ++place) left -= weights[place];
    return place;
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace tailrace::simulation
