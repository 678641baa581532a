#include "lib/sink/action_queue.hpp"

#include <algorithm>

namespace tailrace {
namespace {

using Slot = ActionQueue::Slot;
using Stage = QueuedAction::Stage;

// Less than this is quicker to send in one request than to share out among the lanes.
constexpr size_t kSmallestShareBytes = 64 << 10;
constexpr size_t kLargestSpareBytes = 1024;
constexpr size_t kMostSpares = 16'000;
// Prefetching this many actions ahead hides the memory's latency.
constexpr size_t kPrefetchDistance = 4;

constexpr auto ticket_of = [](const Slot& action) { return action->ticket; };

// Moves the actions into the queue, each to the place of its ticket.
void merge_into(std::deque<Slot>& queue, std::span<Slot> actions) {
  if (actions.empty()) return;
  std::ranges::sort(actions, {}, ticket_of);
  const auto place = std::ranges::upper_bound(queue, actions.front()->ticket, {}, ticket_of);
  const auto interleaved = std::ranges::upper_bound(queue, actions.back()->ticket, {}, ticket_of) - place;
  const auto first = queue.insert(place, std::move_iterator{actions.begin()}, std::move_iterator{actions.end()});
  const auto middle = first + std::ssize(actions);
  std::ranges::inplace_merge(first, middle, middle + interleaved, {}, ticket_of);
}

Slot pop_front(std::deque<Slot>& queue) {
  if (queue.size() > 2 * kPrefetchDistance) {
    __builtin_prefetch(queue[2 * kPrefetchDistance].get());
    __builtin_prefetch(queue[kPrefetchDistance]->lines().data());
  }
  Slot action = std::move(queue.front());
  queue.pop_front();
  return action;
}

size_t hash_of(const Address& address) {
  const size_t hash = std::hash<std::string_view>{}(address.id) ^ address.target->owner().hash;
  return address.member.empty() ? hash : hash + std::hash<std::string_view>{}(address.member);
}

}  // namespace

bool ActionQueue::push(const Action& action, Purpose purpose) {
  ++submitted_;
  const size_t hash = hash_of(action.address);
  QueuedAction*& last = last_[hash];
  const bool is_waiting = last != nullptr && last->stage != Stage::taken;
  const bool replaces = is_waiting && last->gives_way_to(action);
  const bool is_job = !is_urgent(purpose);
  if (is_waiting && last->is_behind && !(replaces && is_job)) bring_forward(*last);
  if (replaces) {
    held_bytes_ -= last->cost_bytes();
  } else if (last != nullptr) {
    last->next = new_action(hash, Stage::chained, is_job && !is_waiting);
    last = last->next.get();
  } else {
    last = (is_job ? jobs_ : changes_).emplace_back(new_action(hash, Stage::queued, is_job)).get();
  }
  last->assign(action);
  last->is_repair |= is_repair(purpose);
  last->is_known_change = purpose == Purpose::known_change;
  held_bytes_ += last->cost_bytes();
  return replaces;
}

Slot ActionQueue::new_action(size_t hash, Stage stage, bool is_behind) {
  if (spare_.empty()) spare_.push_back(std::make_unique<QueuedAction>());
  Slot action = std::move(spare_.back());
  spare_.pop_back();
  if (spare_.size() > kPrefetchDistance) __builtin_prefetch(spare_[spare_.size() - kPrefetchDistance].get());
  action->ticket = submitted_;
  action->hash = hash;
  action->stage = stage;
  action->is_behind = is_behind;
  action->is_repair = false;
  return action;
}

void ActionQueue::bring_forward(QueuedAction& action) {
  action.is_behind = false;
  if (action.stage == Stage::chained) return;
  const auto place = std::ranges::lower_bound(jobs_, action.ticket, {}, ticket_of);
  merge_into(changes_, {&*place, 1});
  jobs_.erase(place);
}

bool ActionQueue::is_ready(size_t lane) const {
  if (!lanes_[lane].in_flight.empty()) return false;
  if (!lanes_[lane].retries.empty()) return true;
  return is_express(lane) ? !changes_.empty() && are_jobs_in_the_way() : !changes_.empty() || !jobs_.empty();
}

bool ActionQueue::are_jobs_in_the_way() const {
  const std::span ordinary{lanes_.data(), lanes_.size() - 1};
  return std::ranges::none_of(ordinary, [](const Lane& lane) { return lane.in_flight.empty(); }) &&
         std::ranges::any_of(ordinary, &Lane::carries_jobs);
}

ActionQueue::Queue& ActionQueue::next_queue(Lane& lane, bool has_room_for_jobs) {
  if (!lane.retries.empty()) return lane.retries;
  const bool is_jobs_turn =
      has_room_for_jobs && !jobs_.empty() && (changes_.empty() || jobs_.front()->ticket < changes_.front()->ticket);
  return is_jobs_turn ? jobs_ : changes_;
}

// With no more than this many actions in a request, the lanes finish at about the same time.
size_t ActionQueue::fair_share() const {
  size_t actions = changes_.size() + jobs_.size();
  for (const Lane& lane : lanes_) actions += lane.retries.size() + lane.in_flight.size();
  return actions / (lanes_.size() - 1) + 1;
}

ActionQueue::Request ActionQueue::take(size_t lane_number, size_t most_bytes, size_t job_share, const Test& will_send) {
  Lane& lane = lanes_[lane_number];
  job_share = std::min(job_share, lane.retries.empty() && changes_.empty() ? most_bytes : most_bytes / 2);
  const size_t most_actions = fair_share();
  const bool may_take_more = !is_express(lane_number) || are_jobs_in_the_way();
  Request request;
  for (size_t bytes = 0; may_take_more || !lane.retries.empty();) {
    const bool has_its_share = lane.in_flight.size() >= most_actions && bytes >= kSmallestShareBytes;
    const bool has_room_for_jobs =
        !is_express(lane_number) && !has_its_share && request.job_bytes <= job_share + (bytes - request.job_bytes);
    Queue& queue = next_queue(lane, has_room_for_jobs);
    // Jobs must not use up the share before the changes have had their turn.
    if (queue.empty() || (has_its_share && request.job_bytes == 0)) break;
    const size_t size = queue.front()->lines().size() + QueuedAction::kLongestAddedBytes;
    if (request.actions > 0 && bytes + size > most_bytes) break;

    QueuedAction& action = *lane.in_flight.emplace_back(pop_front(queue));
    action.stage = Stage::taken;
    if (lane.in_flight.size() == 1 || action.ticket < lane.first_in_flight) lane.first_in_flight = action.ticket;
    if (!will_send(action)) continue;
    ++request.actions;
    bytes += size;
    request.job_bytes += action.is_behind ? size : 0;
  }
  lane.carries_jobs = request.job_bytes > 0;
  // The sink works through a request in order, and a GET sees each document at once.
  if (lane.carries_jobs)
    std::stable_partition(lane.in_flight.begin(), lane.in_flight.end(), [](const Slot& it) { return !it->is_behind; });
  return request;
}

void ActionQueue::settle(size_t lane_number, const Test& is_finished) {
  Lane& lane = lanes_[lane_number];
  for (Slot& action : lane.in_flight) {
    action->is_behind = false;
    if (is_finished(*action)) finish(std::move(action));
  }
  std::erase(lane.in_flight, nullptr);
  merge_into(lane.retries, lane.in_flight);
  lane.in_flight.clear();
  queue_unchained();
}

void ActionQueue::erase_if(const Test& is_dropped) {
  const auto erase_from = [&](Queue& queue) {
    for (Slot& action : queue) {
      erase_chained(*action, is_dropped);
      if (is_dropped(*action)) finish(std::move(action));
    }
    std::erase(queue, nullptr);
  };
  for (Lane& lane : lanes_) {
    for (const Slot& action : lane.in_flight) erase_chained(*action, is_dropped);
    erase_from(lane.retries);
  }
  erase_from(changes_);
  erase_from(jobs_);
  queue_unchained();
}

void ActionQueue::erase_chained(QueuedAction& first, const Test& is_dropped) {
  if (!first.next) return;
  QueuedAction* kept = &first;
  while (Slot action = std::move(kept->next)) {
    if (is_dropped(*action)) {
      kept->next = std::move(action->next);
      recycle(std::move(action));
    } else {
      kept->next = std::move(action);
      kept = kept->next.get();
    }
  }
  last_.at(first.hash) = kept;
}

void ActionQueue::finish(Slot action) {
  if (action->next) {
    unchained_.push_back(std::move(action->next));
  } else {
    last_.erase(action->hash);
  }
  recycle(std::move(action));
}

void ActionQueue::queue_unchained() {
  for (const Slot& action : unchained_) action->stage = Stage::queued;
  const auto is_change = [](const Slot& action) { return !action->is_behind; };
  const auto first_of_jobs = std::partition(unchained_.begin(), unchained_.end(), is_change);
  merge_into(changes_, {unchained_.begin(), first_of_jobs});
  merge_into(jobs_, {first_of_jobs, unchained_.end()});
  unchained_.clear();
}

void ActionQueue::recycle(Slot action) {
  held_bytes_ -= action->cost_bytes();
  if (action->capacity() <= kLargestSpareBytes && spare_.size() < kMostSpares) spare_.push_back(std::move(action));
}

bool ActionQueue::has_later_write(const QueuedAction& action) const {
  return action.next && !is_delete(last_.at(action.hash)->verb);
}

// A chained action is younger than the first of its chain, so it need not be looked at.
Ticket ActionQueue::finished() const {
  Ticket first_open = submitted_ + 1;
  const auto consider = [&](const Queue& queue) {
    if (!queue.empty()) first_open = std::min(first_open, queue.front()->ticket);
  };
  consider(changes_);
  consider(jobs_);
  for (const Lane& lane : lanes_) {
    consider(lane.retries);
    if (!lane.in_flight.empty()) first_open = std::min(first_open, lane.first_in_flight);
  }
  return first_open - 1;
}

}  // namespace tailrace
