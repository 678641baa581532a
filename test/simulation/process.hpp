#pragma once

#include "lib/engine/runner.hpp"
#include "test/simulation/model/cluster.hpp"
#include "test/simulation/model/source.hpp"
#include "test/simulation/model/state_index.hpp"
#include "test/simulation/scheduler.hpp"

namespace tailrace::simulation {

struct Servers {
  Environment& environment;
  Source& source;
  Cluster& cluster;
  StateIndex& state;
};

// One `tailrace sync`. It stands by until it gets the state, and then runs the product's Runner on the model's ports.
class Process {
 public:
  using Command = std::function<void(Commands&, const Commands::Call&)>;

  Process(const Servers& servers, Config config);
  Process(const Process&) = delete;
  ~Process() { crash(); }

  void crash();
  // It drains, saves and hands the state over, as on SIGTERM.
  void stop() { thread_.request_stop(); }
  void freeze(Clock::duration span) { threads_.frozen_until = Clock::now() + span; }
  // Runs an operator's command on a thread of its own.
  void order(std::string index, Command command);

  bool holds_lease() const { return store_ != nullptr && !network_.has_crashed() && store_->held(); }
  bool has_crashed() const { return network_.has_crashed(); }
  bool has_ended() const { return has_ended_; }
  bool has_orders() const { return open_orders_ > 0; }

 private:
  void live(const std::stop_token& stop);
  void lead(Store& store, const std::stop_token& stop);
  void serve_orders(Commands& commands, const std::stop_token& stop);

  const Servers servers_;
  const Config config_;
  Network network_;
  Health health_;
  Scheduler::Group threads_;
  const Store* store_ = nullptr;
  std::vector<std::pair<std::string, Command>> orders_;
  size_t open_orders_ = 0;
  Wakeup ordered_;
  bool has_ended_ = false;
  std::jthread thread_;
};

}  // namespace tailrace::simulation
