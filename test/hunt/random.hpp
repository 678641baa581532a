#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

namespace tailrace::test::hunt {

// The standard's distributions differ between libraries, and a seed must not.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  size_t below(size_t limit) { return engine_() % limit; }
  size_t between(size_t least, size_t most) { return least + below(most - least + 1); }
  bool percent(size_t chance) { return below(100) < chance; }

  template <typename Items>
  auto& pick(Items& items) {
    return items[below(items.size())];
  }

  std::string one_of(std::initializer_list<const char*> words) { return words.begin()[below(words.size())]; }

  // Up to `count` of the items, in any order.
  template <typename Item>
  std::vector<Item> sample(std::vector<Item> items, size_t count) {
    for (size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
    if (count < items.size()) items.resize(count);
    return items;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tailrace::test::hunt
