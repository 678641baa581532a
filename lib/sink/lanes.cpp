#include "lib/sink/lanes.hpp"

#include <fmt/core.h>

#include <boost/unordered/unordered_flat_set.hpp>

namespace tailrace {
namespace {

using bulk::Verdict;

// No server's limit on requests is this low, so refusing less as "too large" is not the document's fault.
constexpr size_t kAlwaysFitsBytes = 1024;
constexpr size_t kSmallestUnderLoadBytes = 64 << 10;
constexpr size_t kLargestSpareBytes = 1024;
constexpr size_t kMostSpares = 10'000;

}  // namespace

Lanes::Lanes(const Limits& limits, Versions versions, DeadLetters dead_letters)
    : limits_{limits}, versions_{versions}, dead_letters_{std::move(dead_letters)}, lanes_(limits.lanes) {
  for (Lane& lane : lanes_) lane.limit_bytes = limits.batch_bytes;
}

void Lanes::push(const Action& action) {
  const auto& [target, id, routing] = action.address;
  const DocumentKey key{target, id};
  // The high bits, because the maps within a lane use the low ones.
  Lane& lane = lanes_[(Hash{}(key) >> 20) % lanes_.size()];
  ++submitted_;

  Queued* slot = nullptr;
  const auto found = lane.newest.find(key);
  // An update keeps what a delete would have removed, so it cannot stand in for one.
  if (found != lane.newest.end() && found->second->routing == routing &&
      !(found->second->verb == Verb::erase && (action.verb == Verb::update || action.verb == Verb::reject))) {
    slot = found->second;
    held_bytes_ -= slot->cost_bytes();
    ++counters_.coalesced;
  } else {
    if (found != lane.newest.end()) lane.newest.erase(found);
    slot = &append_to(lane, action.address);
    lane.newest.emplace(DocumentKey{target, slot->id}, slot);
  }
  if (const size_t size = action.head.size() + action.body.size(); size > slot->text.capacity()) {
    // With a little to spare for the next one, where a string would double.
    slot->text = std::string(size + size / 16, '\0');
  }
  slot->verb = action.verb;
  slot->text.assign(action.head).append(action.body);
  slot->head_size = action.head.size();
  held_bytes_ += slot->cost_bytes();
}

Lanes::Queued& Lanes::append_to(Lane& lane, const Address& address) {
  if (spare_.empty()) spare_.emplace_back();
  lane.waiting.splice(lane.waiting.end(), spare_, spare_.begin());
  Queued& slot = lane.waiting.back();
  slot.ticket = submitted_;
  slot.target = address.target;
  slot.id = address.id;
  slot.routing = address.routing;
  return slot;
}

bool Lanes::ready(size_t lane) const {
  return lanes_[lane].flying.empty() && !lanes_[lane].waiting.empty() && versions_.available();
}

size_t Lanes::take(size_t lane_number, Buffer& body) {
  Lane& lane = lanes_[lane_number];
  const auto version = fmt::format(R"(,"version":{},"version_type":"external_gte")", versions_.take());
  boost::unordered_flat_set<DocumentKey, Hash> taken;
  size_t sent = 0;
  body.clear();
  for (auto next = lane.waiting.begin(); next != lane.waiting.end();) {
    const auto action = next++;
    if (sent > 0 && body.size() + action->text.size() > lane.limit_bytes) break;
    const DocumentKey key{action->target, action->id};
    if (!taken.insert(key).second) continue;
    if (const auto found = lane.newest.find(key); found != lane.newest.end() && found->second == &*action) {
      lane.newest.erase(found);
    }
    if (action->verb != Verb::reject) {
      write(*action, version, body);
      ++sent;
    }
    lane.flying.splice(lane.flying.end(), lane.waiting, action);
  }
  lane.request_bytes = body.size();
  counters_.requests += sent > 0 ? 1 : 0;
  return sent;
}

void Lanes::write(const Queued& action, std::string_view version_members, Buffer& body) {
  const std::string_view text = action.text;
  const size_t members_end = action.head_size - std::string_view{"}}\n"}.size();
  body.append(text.substr(0, members_end));
  // The sink takes no external version on an update, and no require_alias on a delete.
  body.append(action.verb == Verb::update ? R"(,"retry_on_conflict":3)" : version_members);
  if (action.verb != Verb::erase && action.target->require_alias) body.append(R"(,"require_alias":true)");
  body.append(text.substr(members_end));
}

Lanes::Settlement Lanes::settle(size_t lane_number, const bulk::Reply& reply, int64_t now) {
  Lane& lane = lanes_[lane_number];
  const bulk::Item for_all = verdict_on_request(lane, reply);
  Settlement result;
  auto item = reply.items.begin();
  for (auto next = lane.flying.begin(); next != lane.flying.end();) {
    const auto place = next++;
    const Queued& action = *place;
    const bool concluded = action.verb == Verb::reject
                               ? bury(action, action.text, now, result)
                               : conclude(action, item == reply.items.end() ? for_all : *item++, now, result);
    if (!concluded) continue;
    held_bytes_ -= action.cost_bytes();
    result.progressed = true;
    if (action.text.capacity() <= kLargestSpareBytes && spare_.size() < kMostSpares) {
      spare_.splice(spare_.end(), lane.flying, place);
    } else {
      lane.flying.erase(place);
    }
  }
  lane.waiting.merge(lane.flying, [](const Queued& a, const Queued& b) { return a.ticket < b.ticket; });
  return result;
}

// Fits the size of the lane's requests to the reply, and gives the verdict for actions that it has no item for.
bulk::Item Lanes::verdict_on_request(Lane& lane, const bulk::Reply& reply) const {
  using enum bulk::Reply::Kind;
  const auto was_sent = [](const Queued& action) { return action.verb != Verb::reject; };
  switch (reply.kind) {
    case items: lane.limit_bytes = std::min(lane.limit_bytes + lane.limit_bytes / 16 + 64, limits_.batch_bytes); break;
    case overloaded:
      lane.limit_bytes = std::min(lane.limit_bytes, std::max(lane.limit_bytes / 2, kSmallestUnderLoadBytes));
      break;
    case unacceptable:
      if (std::ranges::count_if(lane.flying, was_sent) > 1) {
        lane.limit_bytes = lane.request_bytes / 2;
        return {Verdict::retry};
      }
      lane.limit_bytes = limits_.batch_bytes;
      if (lane.request_bytes > kAlwaysFitsBytes || !reply.reason.starts_with("HTTP 413")) {
        return {Verdict::refused,
                fmt::format("{}, for this document of {} bytes alone", reply.reason, lane.request_bytes)};
      }
      break;
    case failed: break;
  }
  return {Verdict::retry, reply.reason};
}

// False if the action has to be sent again.
bool Lanes::conclude(const Queued& action, bulk::Item item, int64_t now, Settlement& result) {
  switch (item.verdict) {
    case Verdict::done:
      ++(action.verb == Verb::erase ? counters_.deleted : counters_.written);
      if (!dead_letters_.empty()) dead_letters_.erase({action.target->name, action.id});
      return true;
    case Verdict::refused: return bury(action, std::move(item.reason), now, result);
    case Verdict::conflict:
      if (item.stored_version > Versions::kHighest) return bury(action, std::move(item.reason), now, result);
      if (item.stored_version != 0) {
        versions_.overtake(item.stored_version);
      } else if (versions_.available()) {
        versions_.leap();
      }
      break;
    case Verdict::no_index: result.missing.insert(action.target); break;
    case Verdict::retry: break;
  }
  ++counters_.retried;
  if (result.trouble.empty()) result.trouble = std::move(item.reason);
  return false;
}

bool Lanes::bury(const Queued& action, std::string reason, int64_t now, Settlement& result) {
  auto sentence = fmt::format("document {} of {} was refused: {}", action.id, action.target->name, reason);
  const std::pair key{action.target->name, action.id};
  if (!dead_letters_.contains(key)) {
    if (dead_letters_.size() >= limits_.dead_letters) {
      result.overflow = std::move(sentence);
      return false;
    }
    result.refusals.push_back(std::move(sentence));
  }
  dead_letters_[key] = {action.routing, std::move(reason), now};
  return true;
}

Ticket Lanes::delivered() const {
  Ticket first_open = submitted_ + 1;
  for (const Lane& lane : lanes_) {
    for (const Queue* queue : {&lane.waiting, &lane.flying}) {
      if (!queue->empty()) first_open = std::min(first_open, queue->front().ticket);
    }
  }
  return first_open - 1;
}

}  // namespace tailrace
