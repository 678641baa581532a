#pragma once

#include <functional>

#include "lib/base/health.hpp"
#include "lib/sink/elastic/http.hpp"
#include "lib/sink/lanes.hpp"
#include "lib/sink/output.hpp"

namespace tailrace {

// Delivers actions to the sink: the lanes, with a lock around them, connections, pauses and back-pressure.
class BulkWriter final : public Output {
 public:
  // These are called on the thread of run().
  struct Hooks {
    std::function<bool()> may_send;  // False while our hold on the state is in doubt.
    std::function<void()> ceiling_needed;
    std::function<void(const Target&)> index_missing;
    std::function<void(const Target&)> backlog;  // Its actions did not all fit into a request.
  };

  struct Figures {
    Lanes::Counters counters;
    size_t held_bytes = 0;
    size_t dead_letters = 0;
  };

  BulkWriter(const SinkConfig& config, Health& health, uint64_t stored_ceiling, DeadLetters dead_letters, Hooks hooks);

  // Sends until it is stopped. Throws when a refused document may not become a dead letter.
  void run(const std::stop_token& stop);

  void wait_for_room(const std::stop_token& stop) override;
  bool has_room_for_jobs() override;
  Ticket submitted() override;
  Ticket delivered() override;
  DeadLetters dead_letters() override;
  void drop_dead_letters(const std::string& target, const std::optional<std::string>& id) override;

  uint64_t wanted_ceiling();
  void ceiling_stored(uint64_t ceiling);
  Figures figures();

 private:
  // What the driver keeps for each lane.
  struct LaneRequest {
    Buffer body;
    size_t actions = 0;
    Backoff backoff;
    Clock::time_point not_before;
    Clock::time_point sent;
    bool troubled = false;
  };

  void accept(const Actions& actions) override;
  Clock::duration dispatch();
  void settle(size_t lane, const bulk::Reply& reply);
  void report(const Lanes::Settlement& settlement);

  const SinkConfig& config_;
  Health& health_;
  const Hooks hooks_;
  const std::string path_;
  const size_t capacity_bytes_;
  http::Pool pool_;
  std::vector<LaneRequest> requests_;
  Clock::time_point last_refusal_logged_;

  std::mutex lanes_mutex_;
  std::condition_variable_any room_;
  Lanes lanes_;
  Clock::time_point hot_until_;
};

}  // namespace tailrace
