#include "lib/sink/lanes.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tailrace {
namespace {

using bulk::Verdict;

// No server limits requests to this size, so "too large" for a smaller request is not the document's fault.
constexpr size_t kAlwaysFitsBytes = 1024;
constexpr size_t kSmallestUnderLoadBytes = 64 << 10;
constexpr size_t kLargestSpareBytes = 1024;
constexpr size_t kMostSpares = 16'000;
// A full queue is far larger than the CPU cache. Prefetching this many actions ahead hides the memory latency.
constexpr size_t kPrefetchDistance = 4;

// A generation with any dead letter is not swapped in, so a few are enough to show what is wrong.
constexpr size_t kMostLettersOfGeneration = 100;
// All indices together may have this many times the dead letters of one. More would make the checkpoint too large.
constexpr size_t kLimitsInAll = 3;

// What write() adds to an action.
constexpr size_t kLongestAddedBytes = 82;

constexpr auto ticket_of = [](const auto& action) { return action->ticket; };

// Keeps only the first cause for each target.
void note_failure(std::vector<Returned>& failures, const Target* target, const std::string& cause, bool refuses) {
  if (std::ranges::count(failures, target, &Returned::target) == 0) failures.push_back({target, cause, refuses});
}

}  // namespace

Lanes::Lanes(const Limits& limits, Versions versions, DeadLetters dead_letters)
    : limits_{limits}, versions_{versions}, dead_letters_{std::move(dead_letters)}, lanes_(limits.lanes) {
  for (Lane& lane : lanes_) lane.limit_bytes = limits.batch_bytes;
  for (const auto& [key, letter] : dead_letters_) ++letter_counts_[key.target];
}

// An update keeps fields that a delete would have removed, so it cannot replace a waiting delete.
bool Lanes::Queued::gives_way_to(const Action& later) const {
  return target == later.address.target && id == later.address.id && routing == later.address.routing &&
         member == later.address.member &&
         !(verb == Verb::erase && (later.verb == Verb::update || later.verb == Verb::reject));
}

void Lanes::push(const Action& action, Purpose purpose) {
  size_t hash = std::hash<std::string_view>{}(action.address.id) ^ action.address.target->owner().hash;
  if (!action.address.member.empty()) hash += std::hash<std::string_view>{}(action.address.member);
  Lane& lane = lanes_[hash % lanes_.size()];
  ++submitted_;

  Queued*& slot = lane.newest[hash];
  const bool replaces = slot != nullptr && slot->gives_way_to(action);
  const bool is_job = !is_urgent(purpose);
  if (slot != nullptr && slot->is_behind && !(replaces && is_job)) bring_forward(*slot, lane);
  if (replaces) {
    figures_.held_bytes -= slot->cost_bytes();
    ++figures_.coalesced;
  } else {
    const bool goes_behind = is_job && slot == nullptr;
    slot = &append_to(goes_behind ? lane.behind : lane.waiting, action.address, hash);
    slot->is_behind = goes_behind;
  }
  slot->is_repair |= is_repair(purpose);
  if (const size_t size = action.head.size() + action.body.size(); size > slot->text.capacity()) {
    // Allocate a little extra for the next action. Left to grow by itself, the string would double.
    slot->text = std::string(size + size / 16, '\0');
  }
  slot->verb = action.verb;
  slot->text.assign(action.head).append(action.body);
  slot->head_size = action.head.size();
  figures_.held_bytes += slot->cost_bytes();
}

Lanes::Queued& Lanes::append_to(std::deque<Slot>& queue, const Address& address, size_t hash) {
  if (spare_.empty()) spare_.push_back(std::make_unique<Queued>());
  Queued& slot = *queue.emplace_back(std::move(spare_.back()));
  spare_.pop_back();
  if (spare_.size() > kPrefetchDistance) __builtin_prefetch(spare_[spare_.size() - kPrefetchDistance].get());
  slot.ticket = submitted_;
  slot.hash = hash;
  slot.target = address.target;
  slot.id = address.id;
  slot.routing = address.routing;
  slot.member = address.member;
  slot.is_repair = false;
  return slot;
}

void Lanes::bring_forward(Queued& action, Lane& lane) {
  const auto place = std::ranges::lower_bound(lane.behind, action.ticket, {}, ticket_of);
  action.is_behind = false;
  lane.waiting.insert(std::ranges::upper_bound(lane.waiting, action.ticket, {}, ticket_of), std::move(*place));
  lane.behind.erase(place);
}

void Lanes::put_back(std::vector<Slot>& actions, Lane& lane) {
  if (actions.empty()) return;
  std::ranges::sort(actions, {}, ticket_of);
  for (const Slot& action : actions) action->is_behind = false;
  auto& waiting = lane.waiting;
  const auto interleaved = std::ranges::upper_bound(waiting, actions.back()->ticket, {}, ticket_of) - waiting.begin();
  waiting.insert(waiting.begin(), std::move_iterator{actions.begin()}, std::move_iterator{actions.end()});
  const auto middle = waiting.begin() + std::ssize(actions);
  std::ranges::inplace_merge(waiting.begin(), middle, middle + interleaved, {}, ticket_of);
  actions.clear();
}

bool Lanes::ready(size_t lane_number) const {
  const Lane& lane = lanes_[lane_number];
  return lane.in_flight.empty() && !(lane.waiting.empty() && lane.behind.empty()) && versions_.available();
}

bool Lanes::has_waiting_jobs() const {
  return std::ranges::any_of(lanes_, [](const Lane& lane) { return !lane.behind.empty(); });
}

Lanes::Request Lanes::take(size_t lane_number, Buffer& body, size_t job_share) {
  Lane& lane = lanes_[lane_number];
  const Request request = fill_request(lane, std::min(job_share, lane.limit_bytes / (lane.waiting.empty() ? 1 : 2)));
  // The sink works through a request in order, and a GET sees each document at once.
  std::stable_partition(lane.in_flight.begin(), lane.in_flight.end(),
                        [](const Slot& action) { return !action->is_behind; });
  const auto version = fmt::format(R"(,"version":{},"version_type":"external_gte")", versions_.take());
  body.clear();
  for (const Slot& action : lane.in_flight) {
    if (is_sent(action->verb)) write(*action, version, body);
  }
  lane.request_bytes = body.size();
  figures_.requests += request.actions > 0 ? 1 : 0;
  return request;
}

// It takes the oldest actions of both queues, until the jobs have had their share.
Lanes::Request Lanes::fill_request(Lane& lane, size_t job_share) {
  Request request;
  size_t bytes = 0;
  std::vector<Slot> passed_over;
  taken_.clear();
  while (true) {
    const size_t change_bytes = bytes - request.job_bytes;
    const bool is_jobs_turn = !lane.behind.empty() && request.job_bytes <= job_share + change_bytes &&
                              (lane.waiting.empty() || lane.behind.front()->ticket < lane.waiting.front()->ticket);
    auto& queue = is_jobs_turn ? lane.behind : lane.waiting;
    if (queue.empty()) break;
    if (queue.size() > 2 * kPrefetchDistance) {
      __builtin_prefetch(queue[2 * kPrefetchDistance].get());
      __builtin_prefetch(queue[kPrefetchDistance]->text.data());
    }
    const size_t size = queue.front()->text.size() + kLongestAddedBytes;
    if (request.actions > 0 && bytes + size > lane.limit_bytes) break;
    Slot action = std::move(queue.front());
    queue.pop_front();
    if (!taken_.insert(action->hash).second) {
      passed_over.push_back(std::move(action));
      continue;
    }
    if (const auto found = lane.newest.find(action->hash); found != lane.newest.end() && found->second == action.get())
      lane.newest.erase(found);
    drop_if_unchanged(*action);
    if (is_sent(action->verb)) {
      ++request.actions;
      bytes += size;
      request.job_bytes += is_jobs_turn ? size : 0;
    }
    if (lane.in_flight.empty() || action->ticket < lane.first_in_flight) lane.first_in_flight = action->ticket;
    lane.in_flight.push_back(std::move(action));
  }
  put_back(passed_over, lane);
  return request;
}

void Lanes::drop_if_unchanged(Queued& action) {
  if (!is_sent(action.verb)) return;
  action.digest =
      action.verb == Verb::erase ? WrittenDocuments::kNone : written_.digest_of(*action.target, action.text);
  if (action.is_repair || !written_.has(action.hash, action.digest))
    return written_.set(action.hash, WrittenDocuments::kNone);
  action.verb = Verb::dismiss;
  ++figures_.unchanged;
}

void Lanes::write(const Queued& action, std::string_view version_members, Buffer& body) {
  const std::string_view text = action.text;
  const size_t members_end = action.head_size - std::string_view{"}}\n"}.size();
  body.append(text.substr(0, members_end));
  // The sink takes no external version on an update, and no require_alias on a delete.
  body.append(action.verb == Verb::update ? R"(,"retry_on_conflict":3)" : version_members);
  if (action.verb != Verb::erase && !action.target->is_alias) body.append(R"(,"require_alias":false)");
  body.append(text.substr(members_end));
}

Lanes::Settlement Lanes::settle(size_t lane_number, const bulk::Reply& reply, int64_t now, Returning returning) {
  Lane& lane = lanes_[lane_number];
  const bulk::Item for_all = verdict_on_request(lane, reply);
  Settlement result;
  boost::unordered_flat_set<const Target*> working;
  auto item = reply.items.begin();
  for (Slot& slot : lane.in_flight) {
    const Queued& action = *slot;
    if (action.verb == Verb::dismiss) clear_dead_letter(action);
    if (action.verb == Verb::reject && !add_dead_letter(action, action.text, now, result)) continue;
    if (is_sent(action.verb) && !conclude(action, item == reply.items.end() ? for_all : *item++, now, result)) continue;
    figures_.held_bytes -= action.cost_bytes();
    result.progressed = true;
    if (is_sent(action.verb)) working.insert(action.target);
    if (action.text.capacity() <= kLargestSpareBytes && spare_.size() < kMostSpares) spare_.push_back(std::move(slot));
    slot.reset();
  }
  std::erase(lane.in_flight, nullptr);
  put_back(lane.in_flight, lane);

  std::erase_if(result.returned, [&](const Returned& failure) {
    const bool stays =
        returning == Returning::never ||
        (returning == Returning::if_all_failed && !failure.refuses_documents && working.contains(failure.target));
    if (stays && failure.refuses_documents) result.overflow = failure.cause;
    if (stays && result.trouble.empty()) result.trouble = failure.cause;
    return stays;
  });
  for (Returned& returned : result.returned) give_back(returned);
  return result;
}

// Takes the target's actions out of all queues. Actions in flight on other lanes are returned when they fail.
void Lanes::give_back(Returned& returned) {
  for (Lane& lane : lanes_) {
    for (auto* queue : {&lane.waiting, &lane.behind}) {
      for (Slot& slot : *queue) {
        if (slot->target != returned.target) continue;
        (is_delete(slot->verb) ? returned.deleted : returned.written).insert(slot->ref());
        if (const auto found = lane.newest.find(slot->hash); found != lane.newest.end() && found->second == slot.get())
          lane.newest.erase(found);
        figures_.held_bytes -= slot->cost_bytes();
        slot.reset();
      }
      std::erase(*queue, nullptr);
    }
  }
}

// Adapts the lane's request size to the reply. Returns the verdict for actions that have no item in the reply.
bulk::Item Lanes::verdict_on_request(Lane& lane, const bulk::Reply& reply) const {
  using enum bulk::Reply::Kind;
  const auto was_sent = [](const Slot& action) { return is_sent(action->verb); };
  switch (reply.kind) {
    case items: lane.limit_bytes = std::min(lane.limit_bytes + lane.limit_bytes / 16 + 64, limits_.batch_bytes); break;
    case overloaded:
      lane.limit_bytes = std::min(lane.limit_bytes, std::max(lane.limit_bytes / 2, kSmallestUnderLoadBytes));
      break;
    case unacceptable:
      if (std::ranges::count_if(lane.in_flight, was_sent) > 1) {
        lane.limit_bytes = lane.request_bytes / 2;
        return {Verdict::retry};
      }
      lane.limit_bytes = limits_.batch_bytes;
      if (lane.request_bytes > kAlwaysFitsBytes || !reply.reason.starts_with("HTTP 413")) {
        return {Verdict::refused,
                fmt::format("{}, for this document of {} bytes alone", reply.reason, lane.request_bytes)};
      }
      break;
    case failed:
      // The sink may come back from an older snapshot.
      for (const Slot& action : lane.in_flight) action->target->forget_writes();
      break;
  }
  return {Verdict::retry, reply.reason};
}

// Returns false if the action has to be sent again.
bool Lanes::conclude(const Queued& action, const bulk::Item& item, int64_t now, Settlement& result) {
  switch (item.verdict) {
    case Verdict::done:
      ++(action.verb == Verb::erase ? figures_.deleted : figures_.written);
      written_.set(action.hash, action.digest);
      clear_dead_letter(action);
      return true;
    case Verdict::refused: return add_dead_letter(action, item.reason, now, result);
    case Verdict::conflict:
      action.target->forget_writes();
      if (item.stored_version > Versions::kHighest) return add_dead_letter(action, item.reason, now, result);
      if (item.stored_version != 0) {
        versions_.overtake(item.stored_version);
      } else if (versions_.available()) {
        versions_.leap();
      }
      break;
    case Verdict::blocked:
      action.target->forget_writes();
      ++figures_.retried;
      note_failure(result.returned, action.target, item.reason, false);
      return false;
    case Verdict::retry: break;
  }
  ++figures_.retried;
  if (result.trouble.empty()) result.trouble = item.reason;
  return false;
}

void Lanes::clear_dead_letter(const Queued& action) {
  if (dead_letters_.empty()) return;
  // The delete of an old copy comes just before the write of the row's document, and only that settles its letter.
  if (action.verb == Verb::erase && lanes_[action.hash % lanes_.size()].newest.contains(action.hash)) return;
  drop_dead_letters(action.target->owner().name, action.ref());
}

bool Lanes::add_dead_letter(const Queued& action, std::string reason, int64_t now, Settlement& result) {
  auto sentence = fmt::format("document {} of {} was refused: {}", action.id, action.target->name, reason);
  const LetterKey key{action.target->owner().name, action.id, action.member};
  if (!dead_letters_.contains(key)) {
    size_t& count = letter_counts_[key.target];
    const bool is_live = !action.target->owner().is_generation;
    if (is_live && count >= limits_.dead_letters) {
      result.overflow = std::move(sentence);
      return false;
    }
    if (is_live ? dead_letters_.size() >= kLimitsInAll * std::max(limits_.dead_letters, kMostLettersOfGeneration)
                : count >= kMostLettersOfGeneration) {
      note_failure(result.returned, action.target, sentence, true);
      return false;
    }
    ++count;
    result.refusals.push_back(std::move(sentence));
  }
  dead_letters_[key] = {action.routing, std::move(reason), now};
  return true;
}

void Lanes::drop_dead_letters(const std::string& target, const std::optional<DocumentRef>& document) {
  const auto is_of_target = [&](const auto& letter) { return letter.first.target == target; };
  const size_t dropped = document ? dead_letters_.erase({target, document->id, document->member})
                                  : std::erase_if(dead_letters_, is_of_target);
  if (dropped > 0) letter_counts_[target] -= dropped;
}

Ticket Lanes::delivered() const {
  Ticket first_open = submitted_ + 1;
  for (const Lane& lane : lanes_) {
    if (!lane.waiting.empty()) first_open = std::min(first_open, lane.waiting.front()->ticket);
    if (!lane.behind.empty()) first_open = std::min(first_open, lane.behind.front()->ticket);
    if (!lane.in_flight.empty()) first_open = std::min(first_open, lane.first_in_flight);
  }
  return first_open - 1;
}

}  // namespace tailrace
