#pragma once

#include <functional>

#include <condition_variable>
#include "lib/base/health.hpp"
#include "lib/sink/elastic/http.hpp"
#include "lib/sink/job_share.hpp"
#include "lib/sink/lanes.hpp"

namespace tailrace {

// The sink for Elasticsearch and OpenSearch. It drives Lanes, and adds the lock, the connections and the pauses.
class ElasticSink final : public Sink {
 public:
  // The last two arguments are those that the checkpoint holds.
  ElasticSink(const SinkConfig& config, Health& health, uint64_t stored_ceiling, DeadLetters dead_letters);

  void set_hooks(const Hooks& hooks) override { hooks_ = hooks; }
  void run(const std::stop_token& stop) override;
  std::unique_ptr<IndexClient> connect() override;

  void submit(const Actions& actions, Purpose purpose) override;
  void wait_for_room(const std::stop_token& stop) override;
  Load load() override;
  Ticket submitted() override;
  Ticket delivered() override;

  DeadLetters dead_letters() override;
  void drop_dead_letters(const std::string& target, const std::optional<DocumentRef>& document) override;
  uint64_t wanted_ceiling() override;
  void ceiling_stored(uint64_t ceiling) override;
  SinkFigures figures() override;

 private:
  // A lane's request in flight, and when it may send the next one.
  struct LaneRequest {
    Buffer body;
    Lanes::Request content;
    Backoff backoff;
    Clock::time_point not_before;
    Clock::time_point sent;
    bool troubled = false;
  };

  Clock::duration time_to_hold();
  Clock::duration dispatch();
  void settle(size_t lane, const bulk::Reply& reply);
  void report(const Lanes::Settlement& settlement);

  const SinkConfig& config_;
  Health& health_;
  Hooks hooks_;
  const size_t capacity_bytes_;
  const std::shared_ptr<Cluster> cluster_;

  std::mutex lanes_mutex_;
  std::condition_variable_any room_;
  Lanes lanes_;
  JobShare job_share_;
  Clock::time_point hot_until_;

  http::Pool pool_;
  std::vector<LaneRequest> requests_;
  Clock::time_point last_sent_;
  Clock::time_point last_refusal_logged_;
};

}  // namespace tailrace
