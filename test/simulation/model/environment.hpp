#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "test/simulation/model/dice.hpp"

namespace tailrace::simulation {

// Faults that are planted in the engine's ports on purpose, to show that the tests can fail.
enum class Sabotage {
  none,
  sink_acknowledges_early,
  sink_loses_returned_actions,
  cluster_ignores_versions,
  feed_publishes_early,
  feed_hides_truncate,
  no_read_barrier,
  literals_match_nothing,
  state_loses_jobs,
};

// What all models share. Thread-safe.
class Environment {
 public:
  explicit Environment(uint64_t seed, Sabotage planted = Sabotage::none) : dice{seed}, sabotage{planted} {}

  bool is_unlucky() { return dice.chance(fault_percent); }

  // Keeps a request whose sender has given up on it.
  void delay(std::function<void()> request) {
    const std::scoped_lock lock{mutex_};
    late_.push_back(std::move(request));
  }

  // Lets one of those arrive. Returns false if there is none.
  bool land_late_request() {
    std::unique_lock lock{mutex_};
    if (late_.empty()) return false;
    std::swap(late_[dice.below(late_.size())], late_.back());
    const auto request = std::move(late_.back());
    late_.pop_back();
    lock.unlock();
    request();
    return true;
  }

  // Records that a promise was broken. An exception would not do, since the engine might catch it.
  void report(std::string violation) {
    const std::scoped_lock lock{mutex_};
    if (violation_.empty()) violation_ = std::move(violation);
  }

  // The first one that was reported, if any.
  std::string violation() const {
    const std::scoped_lock lock{mutex_};
    return violation_;
  }

  Dice dice;
  const Sabotage sabotage;
  std::atomic<size_t> fault_percent = 0;
  std::atomic<size_t> turn = 0;  // How many processes have owned the state.
  // A server calls it after each write, and is still locked then.
  std::function<void()> after_write = [] {};

 private:
  mutable std::mutex mutex_;
  std::vector<std::function<void()>> late_;
  std::string violation_;
};

}  // namespace tailrace::simulation
