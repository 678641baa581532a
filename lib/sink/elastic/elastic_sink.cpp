#include "lib/sink/elastic/elastic_sink.hpp"

#include "lib/base/log.hpp"
#include "lib/sink/elastic/indices.hpp"

namespace tailrace {
namespace {

const std::string kSubject = "sink";

// While most new actions replace waiting ones, requests are delayed, because they would soon be overwritten anyway.
constexpr uint64_t kHotActions = 200;
constexpr auto kHotFor = 20ms;
constexpr auto kLongestHold = 1s;

// How long the sink is to wait for a missing shard. It is short, because the other indices in the request wait too.
std::chrono::milliseconds shard_wait(const SinkConfig& config) {
  return std::min<std::chrono::milliseconds>(config.timeout * 2 / 3, 2s);
}

std::string bulk_path(const SinkConfig& config, bulk::Detail detail) {
  return fmt::format("/_bulk?require_alias=true&filter_path={}&timeout={}ms", percent_encode(bulk::filter_for(detail)),
                     shard_wait(config).count());
}

template <typename Unit>
int64_t since_1970() {
  return duration_cast<Unit>(std::chrono::system_clock::now().time_since_epoch()).count();
}

bulk::Reply bulk_reply_in(http::Response& response, const Lanes::Request& request) {
  using enum bulk::Reply::Kind;
  if (response.failure == http::Response::Failure::none)
    return bulk::read_reply(response.status, response.body, request.actions, request.detail);
  return {response.failure == http::Response::Failure::silence ? overloaded : failed, std::move(response.body)};
}

}  // namespace

ElasticSink::ElasticSink(const SinkConfig& config, Health& health, uint64_t stored_ceiling, DeadLetters dead_letters)
    : config_{config},
      health_{health},
      // Room for two requests per lane, one in flight and one being collected, and for two more.
      capacity_bytes_{std::max<size_t>((2 * config.concurrency + 2) * config.max_batch_bytes, 4 << 20)},
      cluster_{std::make_shared<Cluster>(config)},
      lanes_{{config.concurrency, config.max_batch_bytes, config.stop_on_reject ? 0 : config.max_dead_letters},
             Versions{static_cast<uint64_t>(since_1970<std::chrono::microseconds>()), stored_ceiling},
             std::move(dead_letters)},
      pool_{*cluster_, lanes_.size()},
      requests_(lanes_.size()) {}

void ElasticSink::submit(const Actions& actions, Purpose purpose) {
  {
    const std::scoped_lock lock{lanes_mutex_};
    const uint64_t before = lanes_.figures().coalesced;
    for (size_t at = 0; at < actions.size(); ++at) lanes_.push(actions[at], purpose);
    if (is_urgent(purpose)) job_share_.note_change(Clock::now());
    const uint64_t replaced = lanes_.figures().coalesced - before;
    if (replaced >= kHotActions && 2 * replaced > actions.size()) hot_until_ = Clock::now() + kHotFor;
  }
  pool_.wake();
}

void ElasticSink::run(const std::stop_token& stop) {
  const std::stop_callback wake{stop, [&] { pool_.wake(); }};
  while (!stop.stop_requested()) {
    for (auto& [lane, response] : pool_.wait(dispatch())) {
      cluster_->last_write = Clock::now();
      settle(lane, bulk_reply_in(response, requests_[lane].content));
    }
  }
}

Clock::duration ElasticSink::time_to_hold() {
  const std::scoped_lock lock{lanes_mutex_};
  return std::min(hot_until_, last_sent_ + kLongestHold) - Clock::now();
}

// Starts a request on each lane that can take one. Returns how long the caller may wait before it calls again.
Clock::duration ElasticSink::dispatch() {
  Clock::duration idle = 1s;
  if (!hooks_.may_send()) return idle;
  const Clock::duration hold = time_to_hold();
  for (size_t lane = 0; lane < requests_.size(); ++lane) {
    LaneRequest& request = requests_[lane];
    if (const auto pause = request.not_before - Clock::now(); pause > 0s) {
      idle = std::min(idle, pause);
      continue;
    }
    std::unique_lock lock{lanes_mutex_};
    if (lanes_.versions().running_low()) hooks_.ceiling_needed();
    if (!lanes_.ready(lane)) continue;
    if (hold > 0s) return std::min(idle, hold);
    request.sent = Clock::now();
    request.content = lanes_.take(lane, request.body, job_share_.next(request.sent));
    lock.unlock();

    if (request.content.actions > 0) {
      last_sent_ = request.sent;
      pool_.start(lane,
                  {"POST", bulk_path(config_, request.content.detail), request.body.view(), "application/x-ndjson"});
    } else {
      settle(lane, {bulk::Reply::Kind::items});
    }
    idle = 0s;
  }
  return idle;
}

void ElasticSink::settle(size_t lane, const bulk::Reply& reply) {
  std::unique_lock lock{lanes_mutex_};
  LaneRequest& request = requests_[lane];
  const auto took = Clock::now() - request.sent;
  // The time of an express request is mostly that of the jobs' requests before it.
  if (reply.kind == bulk::Reply::Kind::items && request.content.actions > 0 && !lanes_.is_express(lane))
    job_share_.note_reply(request.body.size(), request.content.job_bytes, took);
  // If the request had to wait for a shard, sending the same items again would hold up the lane each time.
  const bool has_waited = took >= shard_wait(config_);
  const auto returning = has_waited ? Lanes::Returning::always : Lanes::Returning::if_all_failed;
  auto settlement = lanes_.settle(lane, reply, since_1970<std::chrono::seconds>(),
                                  hooks_.take_back ? returning : Lanes::Returning::never);
  // Do this under the lock, so that no checkpoint counts the actions as delivered before they are in a backlog.
  for (Returned& returned : settlement.returned) hooks_.take_back(std::move(returned));
  // A lane whose actions were returned may never be needed again, so its trouble ends here.
  for (size_t other = 0; other < requests_.size(); ++other) requests_[other].troubled &= lanes_.holds_any(other);
  lock.unlock();
  room_.notify_all();

  request.body.clear();
  if (settlement.progressed) request.backoff.reset();
  if (!settlement.trouble.empty()) request.not_before = Clock::now() + request.backoff.next();
  // If only some items failed, the sink is asking us to slow down, which is not an outage.
  request.troubled = !settlement.trouble.empty() && !settlement.progressed;
  if (request.troubled) {
    health_.fail(kSubject, settlement.trouble);
  } else if (settlement.trouble.empty() && std::ranges::none_of(requests_, &LaneRequest::troubled)) {
    health_.clear(kSubject);
  }
  report(settlement);
}

void ElasticSink::report(const Lanes::Settlement& settlement) {
  if (!settlement.refusals.empty() && Clock::now() - last_refusal_logged_ > 10s) {
    last_refusal_logged_ = Clock::now();
    health_.note(kSubject, settlement.refusals.front() + "; `tailrace dead-letters list` shows all refused documents");
  }
  if (settlement.overflow.empty()) return;
  throw std::runtime_error{fmt::format(
      "{}; stopping before it, as {}. Mend the mapping and start again or, as a replay brings the row as it was, allow "
      "the dead letter for one run",
      settlement.overflow,
      config_.stop_on_reject ? "on_reject = \"stop\" asks"
                             : fmt::format("sink.max_dead_letters = {} is reached", config_.max_dead_letters))};
}

void ElasticSink::wait_for_room(const std::stop_token& stop) {
  std::unique_lock lock{lanes_mutex_};
  if (!room_.wait(lock, stop, [&] { return lanes_.figures().held_bytes < capacity_bytes_; })) throw Stopped{};
}

Sink::Load ElasticSink::load() {
  const std::scoped_lock lock{lanes_mutex_};
  return {static_cast<double>(lanes_.figures().held_bytes) / static_cast<double>(capacity_bytes_),
          lanes_.has_waiting_jobs()};
}

Ticket ElasticSink::submitted() {
  const std::scoped_lock lock{lanes_mutex_};
  return lanes_.submitted();
}

Ticket ElasticSink::delivered() {
  const std::scoped_lock lock{lanes_mutex_};
  return lanes_.delivered();
}

uint64_t ElasticSink::wanted_ceiling() {
  const std::scoped_lock lock{lanes_mutex_};
  return lanes_.versions().wanted_ceiling();
}

void ElasticSink::ceiling_stored(uint64_t ceiling) {
  const std::scoped_lock lock{lanes_mutex_};
  lanes_.versions().ceiling_stored(ceiling);
  pool_.wake();
}

DeadLetters ElasticSink::dead_letters() {
  const std::scoped_lock lock{lanes_mutex_};
  return lanes_.dead_letters();
}

void ElasticSink::drop_dead_letters(const std::string& target, const std::optional<DocumentRef>& document) {
  const std::scoped_lock lock{lanes_mutex_};
  lanes_.drop_dead_letters(target, document);
}

SinkFigures ElasticSink::figures() {
  const std::scoped_lock lock{lanes_mutex_};
  return lanes_.figures();
}

std::unique_ptr<IndexClient> ElasticSink::connect() { return std::make_unique<ElasticIndices>(cluster_); }

}  // namespace tailrace
