#pragma once

#include <array>

#include "lib/base/wait.hpp"
#include "test/simulation/model/environment.hpp"

namespace tailrace::simulation {

// Unwinds a thread of a process that has crashed.
class Crashed : public std::runtime_error {
 public:
  Crashed() : std::runtime_error{"the process has crashed"} {}
};

// One process's way to the servers. It delays requests and answers, and loses some. Thread-safe.
class Network {
 public:
  enum class Server { source, cluster, state };

  // Each server gets a latency of its own, so that any one of them can be the bottleneck.
  Network(Environment& shared, Clock::duration longest_latency) : environment{shared} {
    for (auto& latency : latencies_) latency = longest_latency / shared.dice.one_of({1, 10, 100});
  }

  // From now on nothing that the process does has any effect.
  void crash() { has_crashed_ = true; }
  bool has_crashed() const { return has_crashed_; }
  void throw_if_crashed() const {
    if (has_crashed_) throw Crashed{};
  }

  // Waits for one message to cross. Throws Outage if it is lost.
  void cross(Server server, const std::stop_token& stop) {
    sleep_for(latencies_[static_cast<size_t>(server)] / environment.dice.one_of({1, 4, 20, 20}), stop);
    throw_if_crashed();
    if (environment.dice.below(400) < environment.fault_percent) throw Outage{"the connection was cut"};
  }

  auto ask(Server server, const std::stop_token& stop, auto&& serve) {
    cross(server, stop);
    auto answer = serve();
    cross(server, stop);
    return answer;
  }

  // Like ask(), but the request may also arrive long after its sender has timed out or crashed.
  auto post(Server server, const std::stop_token& stop, auto serve) {
    throw_if_crashed();
    if (environment.is_unlucky()) {
      environment.delay(std::move(serve));
      cross(server, stop);
      throw Outage{"the request timed out"};
    }
    try {
      cross(server, stop);
    } catch (const std::exception&) {
      if (has_crashed_) environment.delay(std::move(serve));
      throw;
    }
    auto answer = serve();
    cross(server, stop);
    return answer;
  }

  Environment& environment;

 private:
  std::array<Clock::duration, 3> latencies_{};
  std::atomic<bool> has_crashed_ = false;
};

}  // namespace tailrace::simulation
