#include "lib/sink/elastic/bulk_writer.hpp"

#include "lib/base/log.hpp"

namespace tailrace {
namespace {

const std::string kSubject = "sink";

// While a backlog keeps replacing the actions that wait, sending them would be work for nothing.
constexpr uint64_t kHotActions = 200;
constexpr auto kHotFor = 20ms;
constexpr auto kLongestHold = 1s;

template <typename Unit>
int64_t since_1970() {
  return duration_cast<Unit>(std::chrono::system_clock::now().time_since_epoch()).count();
}

bulk::Reply read_reply(http::Response& response, size_t actions) {
  using enum bulk::Reply::Kind;
  if (response.failure == http::Response::Failure::none)
    return bulk::read_reply(response.status, response.body, actions);
  return {response.failure == http::Response::Failure::silence ? overloaded : failed, std::move(response.body)};
}

}  // namespace

BulkWriter::BulkWriter(const SinkConfig& config, Health& health, uint64_t stored_ceiling, DeadLetters dead_letters,
                       Hooks hooks)
    : config_{config},
      health_{health},
      hooks_{std::move(hooks)},
      // The sink is told to stop waiting for a missing shard before we stop waiting for the sink.
      path_{fmt::format("/_bulk?require_alias=true&filter_path={}&timeout={}ms", http::escape(bulk::kReplyFilter),
                        config.timeout.count() * 2 / 3)},
      // For each lane a request in flight and one gathering, and as much again as two of them.
      capacity_bytes_{std::max<size_t>((2 * config.concurrency + 2) * config.max_batch_bytes, 4 << 20)},
      pool_{config, config.concurrency},
      requests_(config.concurrency),
      lanes_{{config.concurrency, config.max_batch_bytes, config.stop_on_reject ? 0 : config.max_dead_letters},
             Versions{static_cast<uint64_t>(since_1970<std::chrono::microseconds>()), stored_ceiling},
             std::move(dead_letters)} {}

void BulkWriter::accept(const Actions& actions) {
  {
    const std::scoped_lock lock{lanes_mutex_};
    const uint64_t before = lanes_.counters().coalesced;
    for (size_t at = 0; at < actions.size(); ++at) lanes_.push(actions[at]);
    const uint64_t replaced = lanes_.counters().coalesced - before;
    if (replaced >= kHotActions && 2 * replaced > actions.size()) hot_until_ = Clock::now() + kHotFor;
  }
  pool_.wake();
}

void BulkWriter::run(const std::stop_token& stop) {
  const std::stop_callback wake{stop, [&] { pool_.wake(); }};
  while (!stop.stop_requested()) {
    for (auto& [lane, response] : pool_.wait(dispatch())) settle(lane, read_reply(response, requests_[lane].actions));
  }
}

// Starts a request on each lane that can take one, and returns how long there will be nothing more to start.
Clock::duration BulkWriter::dispatch() {
  Clock::duration idle = 1s;
  if (!hooks_.may_send()) return idle;
  for (size_t lane = 0; lane < requests_.size(); ++lane) {
    LaneRequest& request = requests_[lane];
    if (const auto pause = request.not_before - Clock::now(); pause > 0s) {
      idle = std::min(idle, pause);
      continue;
    }
    std::unique_lock lock{lanes_mutex_};
    if (lanes_.versions().running_low()) hooks_.ceiling_needed();
    if (!lanes_.ready(lane)) continue;
    if (const auto pause = std::min(hot_until_, request.sent + kLongestHold) - Clock::now(); pause > 0s) {
      idle = std::min(idle, pause);
      continue;
    }
    request.sent = Clock::now();
    request.actions = lanes_.take(lane, request.body);
    const Target* left_behind = lanes_.first_waiting(lane);
    lock.unlock();
    if (left_behind != nullptr) hooks_.backlog(*left_behind);
    if (request.actions > 0) {
      pool_.start(lane, {"POST", path_, request.body.view(), "application/x-ndjson"});
    } else {
      settle(lane, {bulk::Reply::Kind::items});
    }
    idle = 0s;
  }
  return idle;
}

void BulkWriter::settle(size_t lane, const bulk::Reply& reply) {
  std::unique_lock lock{lanes_mutex_};
  const auto settlement = lanes_.settle(lane, reply, since_1970<std::chrono::seconds>());
  lock.unlock();
  room_.notify_all();

  LaneRequest& request = requests_[lane];
  request.body.clear();
  if (settlement.progressed) request.backoff.reset();
  if (!settlement.trouble.empty()) request.not_before = Clock::now() + request.backoff.next();
  // A request that only lost some of its items is the sink's way to slow us down, and no outage.
  request.troubled = !settlement.trouble.empty() && !settlement.progressed;
  if (request.troubled) {
    health_.fail(kSubject, settlement.trouble);
  } else if (settlement.trouble.empty() && std::ranges::none_of(requests_, &LaneRequest::troubled)) {
    health_.clear(kSubject);
  }
  report(settlement);
}

void BulkWriter::report(const Lanes::Settlement& settlement) {
  for (const Target* target : settlement.missing) hooks_.index_missing(*target);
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

void BulkWriter::wait_for_room(const std::stop_token& stop) {
  std::unique_lock lock{lanes_mutex_};
  if (!room_.wait(lock, stop, [&] { return lanes_.held_bytes() < capacity_bytes_; })) throw Stopped{};
}

bool BulkWriter::has_room_for_jobs() {
  const std::scoped_lock lock{lanes_mutex_};
  return lanes_.held_bytes() < capacity_bytes_ / 2;
}

Ticket BulkWriter::submitted() {
  const std::scoped_lock lock{lanes_mutex_};
  return lanes_.submitted();
}

Ticket BulkWriter::delivered() {
  const std::scoped_lock lock{lanes_mutex_};
  return lanes_.delivered();
}

uint64_t BulkWriter::wanted_ceiling() {
  const std::scoped_lock lock{lanes_mutex_};
  return lanes_.versions().wanted_ceiling();
}

void BulkWriter::ceiling_stored(uint64_t ceiling) {
  const std::scoped_lock lock{lanes_mutex_};
  lanes_.versions().ceiling_stored(ceiling);
  pool_.wake();
}

DeadLetters BulkWriter::dead_letters() {
  const std::scoped_lock lock{lanes_mutex_};
  return lanes_.dead_letters();
}

void BulkWriter::drop_dead_letters(const std::string& target, const std::optional<std::string>& id) {
  const std::scoped_lock lock{lanes_mutex_};
  if (id) {
    lanes_.dead_letters().erase({target, *id});
  } else {
    std::erase_if(lanes_.dead_letters(), [&](const auto& letter) { return letter.first.first == target; });
  }
}

BulkWriter::Figures BulkWriter::figures() {
  const std::scoped_lock lock{lanes_mutex_};
  return {lanes_.counters(), lanes_.held_bytes(), lanes_.dead_letters().size()};
}

}  // namespace tailrace
