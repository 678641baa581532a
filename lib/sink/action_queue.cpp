#include "lib/sink/action_queue.hpp"

#include <algorithm>

namespace tailrace {
namespace {

using Slot = ActionQueue::Slot;

// Less than this is quicker to send in one request than to share out among the lanes.
constexpr size_t kSmallestShareBytes = 64 << 10;
constexpr size_t kLargestSpareBytes = 1024;
constexpr size_t kMostSpares = 16'000;
// Prefetching this many actions ahead hides the memory's latency.
constexpr size_t kPrefetchDistance = 4;

constexpr auto ticket_of = [](const Slot& action) { return action->ticket; };

void insert_in_order(Slot action, std::deque<Slot>& queue) {
  action->is_behind = false;
  const auto place = std::ranges::upper_bound(queue, action->ticket, {}, ticket_of);
  queue.insert(place, std::move(action));
}

void put_back(std::vector<Slot>& actions, std::deque<Slot>& queue) {
  if (actions.empty()) return;
  std::ranges::sort(actions, {}, ticket_of);
  for (const Slot& action : actions) action->is_behind = false;
  const auto interleaved = std::ranges::upper_bound(queue, actions.back()->ticket, {}, ticket_of) - queue.begin();
  queue.insert(queue.begin(), std::move_iterator{actions.begin()}, std::move_iterator{actions.end()});
  const auto middle = queue.begin() + std::ssize(actions);
  std::ranges::inplace_merge(queue.begin(), middle, middle + interleaved, {}, ticket_of);
  actions.clear();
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
  Id& id = ids_[hash];
  const bool replaces = id.newest != nullptr && id.newest->gives_way_to(action);
  const bool is_job = !is_urgent(purpose);
  if (id.newest != nullptr && id.newest->is_behind && !(replaces && is_job)) bring_forward(*id.newest);
  if (replaces) {
    held_bytes_ -= id.newest->cost_bytes();
  } else {
    id.newest = &append_to(is_job && id.newest == nullptr ? jobs_ : changes_, hash);
    ++id.unfinished;
  }
  id.newest->assign(action);
  id.newest->is_repair |= is_repair(purpose);
  id.newest->is_known_change = purpose == Purpose::known_change;
  held_bytes_ += id.newest->cost_bytes();
  return replaces;
}

QueuedAction& ActionQueue::append_to(Queue& queue, size_t hash) {
  if (spare_.empty()) spare_.push_back(std::make_unique<QueuedAction>());
  QueuedAction& action = *queue.emplace_back(std::move(spare_.back()));
  spare_.pop_back();
  if (spare_.size() > kPrefetchDistance) __builtin_prefetch(spare_[spare_.size() - kPrefetchDistance].get());
  action.ticket = submitted_;
  action.hash = hash;
  action.is_behind = &queue == &jobs_;
  action.is_repair = false;
  return action;
}

void ActionQueue::bring_forward(QueuedAction& action) {
  const auto place = std::ranges::lower_bound(jobs_, action.ticket, {}, ticket_of);
  insert_in_order(std::move(*place), changes_);
  jobs_.erase(place);
}

bool ActionQueue::is_ready(size_t lane) const {
  if (!lanes_[lane].in_flight.empty()) return false;
  if (!lanes_[lane].waiting.empty()) return true;
  return is_express(lane) ? !changes_.empty() && are_jobs_in_the_way() : !changes_.empty() || !jobs_.empty();
}

bool ActionQueue::are_jobs_in_the_way() const {
  const std::span ordinary{lanes_.data(), lanes_.size() - 1};
  return std::ranges::none_of(ordinary, [](const Lane& lane) { return lane.in_flight.empty(); }) &&
         std::ranges::any_of(ordinary, &Lane::carries_jobs);
}

// The lane's own actions are older than any others for their ids, so they go first.
ActionQueue::Queue& ActionQueue::next_queue(Lane& lane, bool has_room_for_jobs) {
  if (!lane.waiting.empty()) return lane.waiting;
  const bool is_jobs_turn =
      has_room_for_jobs && !jobs_.empty() && (changes_.empty() || jobs_.front()->ticket < changes_.front()->ticket);
  return is_jobs_turn ? jobs_ : changes_;
}

// With no more than this many actions in a request, the lanes finish at about the same time.
size_t ActionQueue::fair_share() const {
  size_t actions = changes_.size() + jobs_.size();
  for (const Lane& lane : lanes_) actions += lane.waiting.size() + lane.in_flight.size();
  return actions / (lanes_.size() - 1) + 1;
}

ActionQueue::Request ActionQueue::take(size_t lane_number, size_t most_bytes, size_t job_share, const Test& will_send) {
  Lane& lane = lanes_[lane_number];
  job_share = std::min(job_share, lane.waiting.empty() && changes_.empty() ? most_bytes : most_bytes / 2);
  const size_t most_actions = fair_share();
  const bool takes_new_ids = !is_express(lane_number) || are_jobs_in_the_way();
  Request request;
  std::vector<Slot> passed_over;
  for (size_t bytes = 0; takes_new_ids || !lane.waiting.empty();) {
    const bool has_its_share = lane.in_flight.size() >= most_actions && bytes >= kSmallestShareBytes;
    const bool has_room_for_jobs =
        !is_express(lane_number) && !has_its_share && request.job_bytes <= job_share + (bytes - request.job_bytes);
    Queue& queue = next_queue(lane, has_room_for_jobs);
    // Jobs must not use up the share before the changes have had their turn.
    if (queue.empty() || (has_its_share && request.job_bytes == 0)) break;
    const size_t size = queue.front()->lines().size() + QueuedAction::kLongestAddedBytes;
    if (request.actions > 0 && bytes + size > most_bytes) break;

    Slot action = pop_front(queue);
    Id& id = ids_.at(action->hash);
    if (&queue != &lane.waiting && id.held++ == 0) id.holder = &lane;
    if (id.holder != &lane) {
      insert_in_order(std::move(action), id.holder->waiting);
    } else if (std::exchange(id.is_in_flight, true)) {
      passed_over.push_back(std::move(action));
    } else {
      if (id.newest == action.get()) id.newest = nullptr;
      if (will_send(*action)) {
        ++request.actions;
        bytes += size;
        request.job_bytes += action->is_behind ? size : 0;
      }
      if (lane.in_flight.empty() || action->ticket < lane.first_in_flight) lane.first_in_flight = action->ticket;
      lane.in_flight.push_back(std::move(action));
    }
  }
  put_back(passed_over, lane.waiting);
  lane.carries_jobs = request.job_bytes > 0;
  // The sink works through a request in order, and a GET sees each document at once.
  if (lane.carries_jobs)
    std::stable_partition(lane.in_flight.begin(), lane.in_flight.end(), [](const Slot& it) { return !it->is_behind; });
  return request;
}

void ActionQueue::settle(size_t lane_number, const Test& is_finished) {
  Lane& lane = lanes_[lane_number];
  for (Slot& action : lane.in_flight) {
    ids_.at(action->hash).is_in_flight = false;
    if (is_finished(*action)) finish(std::move(action), true);
  }
  std::erase(lane.in_flight, nullptr);
  put_back(lane.in_flight, lane.waiting);
}

void ActionQueue::erase_if(const Test& is_dropped) {
  const auto erase_from = [&](Queue& queue, bool is_held) {
    for (Slot& action : queue) {
      if (is_dropped(*action)) finish(std::move(action), is_held);
    }
    std::erase(queue, nullptr);
  };
  for (Lane& lane : lanes_) erase_from(lane.waiting, true);
  erase_from(changes_, false);
  erase_from(jobs_, false);
}

void ActionQueue::finish(Slot action, bool is_held) {
  const auto found = ids_.find(action->hash);
  Id& id = found->second;
  if (is_held) --id.held;
  if (id.newest == action.get()) id.newest = nullptr;
  if (--id.unfinished == 0) ids_.erase(found);
  held_bytes_ -= action->cost_bytes();
  if (action->capacity() <= kLargestSpareBytes && spare_.size() < kMostSpares) spare_.push_back(std::move(action));
}

bool ActionQueue::has_later_write(const QueuedAction& action) const {
  const QueuedAction* const newest = ids_.at(action.hash).newest;
  return newest != nullptr && !is_delete(newest->verb);
}

Ticket ActionQueue::finished() const {
  Ticket first_open = submitted_ + 1;
  const auto consider = [&](const Queue& queue) {
    if (!queue.empty()) first_open = std::min(first_open, queue.front()->ticket);
  };
  consider(changes_);
  consider(jobs_);
  for (const Lane& lane : lanes_) {
    consider(lane.waiting);
    if (!lane.in_flight.empty()) first_open = std::min(first_open, lane.first_in_flight);
  }
  return first_open - 1;
}

}  // namespace tailrace
