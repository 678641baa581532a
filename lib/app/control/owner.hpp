#pragma once

#include "lib/engine/runner.hpp"

namespace tailrace::control {

// Throws SetupError if the config has no sink.
void require_sink(const Config& config);
// Waits while the store is down.
Checkpoint load_checkpoint(Store& store, Health& health, const std::stop_token& stop);
// A file sink cannot be repaired, so its drift is reported only by the run that causes it.
void forget_drift(Checkpoint& stored);

// An engine with its sink, on a state that this process has acquired. The arguments must outlive it.
class Owner {
 public:
  Owner(const Config& config, Runner::Lifetime lifetime, const Engine::Options& options, Feed& feed, Store& store,
        Health& health, const std::stop_token& stop);

  Runner& runner() { return *runner_; }
  Engine& engine() { return runner_->engine(); }

 private:
  const std::unique_ptr<Store> discarding_store_ = open_discarding_store();
  std::unique_ptr<Sink> sink_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace tailrace::control
