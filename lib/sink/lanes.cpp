#include "lib/sink/lanes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

namespace tailrace {
namespace {

using bulk::Verdict;

// No server limits requests to this size, so "too large" for a smaller request is not the document's fault.
constexpr size_t kAlwaysFitsBytes = 1024;
constexpr size_t kSmallestUnderLoadBytes = 64 << 10;

// A generation with any dead letter is not swapped in, so a few are enough to show what is wrong.
constexpr size_t kMostLettersOfGeneration = 100;
// All indices together may have this many times the dead letters of one. More would make the checkpoint too large.
constexpr size_t kLimitsInAll = 3;

// Keeps only the first cause for each target.
void note_failure(std::vector<Returned>& failures, const Target* target, const std::string& cause, bool refuses) {
  if (std::ranges::count(failures, target, &Returned::target) == 0) failures.push_back({target, cause, refuses});
}

void write_lines(const QueuedAction& action, std::string_view version_members, Buffer& body) {
  const size_t members_end = action.head_size() - std::string_view{"}}\n"}.size();
  body.append(action.lines().substr(0, members_end));
  // The sink takes no external version on an update, and no require_alias on a delete.
  body.append(action.verb == Verb::update ? R"(,"retry_on_conflict":3)" : version_members);
  if (action.verb != Verb::erase && !action.target().is_alias) body.append(R"(,"require_alias":false)");
  body.append(action.lines().substr(members_end));
}

}  // namespace

Lanes::Lanes(const Limits& limits, Versions versions, DeadLetters dead_letters)
    : limits_{limits}, versions_{versions}, dead_letters_{std::move(dead_letters)} {
  for (const auto& [key, letter] : dead_letters_) ++letter_counts_[key.target];
}

SinkFigures Lanes::figures() const {
  SinkFigures figures = figures_;
  figures.held_bytes = queue_.held_bytes();
  return figures;
}

Lanes::Request Lanes::take(size_t lane_number, Buffer& body, size_t job_share) {
  Lane& lane = lanes_[lane_number];
  const auto request =
      queue_.take(lane_number, lane.limit_bytes, job_share, [this](QueuedAction& action) { return will_send(action); });
  const auto version = fmt::format(R"(,"version":{},"version_type":"external_gte")", versions_.take());
  body.clear();
  for (const auto& action : queue_.in_flight(lane_number)) {
    if (is_sent(action->verb)) write_lines(*action, version, body);
  }
  lane.request_bytes = body.size();
  lane.request_actions = request.actions;
  figures_.requests += request.actions > 0 ? 1 : 0;
  return {request, choose_detail(request.actions)};
}

bulk::Detail Lanes::choose_detail(size_t actions) {
  if (actions < limits_.summary_actions) return bulk::Detail::items;
  if (itemized_left_ == 0) return bulk::Detail::summary;
  --itemized_left_;
  return bulk::Detail::items;
}

// Dismisses a write that would change nothing.
bool Lanes::will_send(QueuedAction& action) {
  if (!is_sent(action.verb)) return false;
  written_.prefetch(action.hash);
  // The next write after a known change is most likely another, so a digest would not pay.
  const bool needs_digest = action.verb != Verb::erase && !action.is_known_change;
  action.digest = needs_digest ? written_.digest_of(action.target(), action.lines()) : WrittenDocuments::kNone;
  if (action.is_repair || !written_.has(action.hash, action.digest)) {
    written_.set(action.hash, WrittenDocuments::kNone);
    return true;
  }
  action.verb = Verb::dismiss;
  ++figures_.unchanged;
  return false;
}

Lanes::Settlement Lanes::settle(size_t lane, const bulk::Reply& reply, int64_t now, Returning returning) {
  const bulk::Item for_all = verdict_on_request(lane, reply);
  Settlement result;
  boost::unordered_flat_set<const Target*> working;
  auto item = reply.items.begin();
  queue_.settle(lane, [&](const QueuedAction& action) {
    if (action.verb == Verb::dismiss) clear_dead_letter(action);
    if (action.verb == Verb::reject && !add_dead_letter(action, std::string{action.lines()}, now, result)) return false;
    if (is_sent(action.verb)) {
      if (!conclude(action, item == reply.items.end() ? for_all : *item++, now, result)) return false;
      working.insert(&action.target());
    }
    result.progressed = true;
    return true;
  });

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
  queue_.erase_if([&](const QueuedAction& action) {
    if (&action.target() != returned.target) return false;
    (is_delete(action.verb) ? returned.deleted : returned.written).insert(action.address().ref());
    return true;
  });
}

// Adapts the lane's request size to the reply. Returns the verdict for actions that have no item in the reply.
bulk::Item Lanes::verdict_on_request(size_t lane_number, const bulk::Reply& reply) {
  using enum bulk::Reply::Kind;
  Lane& lane = lanes_[lane_number];
  switch (reply.kind) {
    case items: lane.limit_bytes = std::min(lane.limit_bytes + lane.limit_bytes / 16 + 64, limits_.batch_bytes); break;
    case overloaded:
      lane.limit_bytes = std::min(lane.limit_bytes, std::max(lane.limit_bytes / 2, kSmallestUnderLoadBytes));
      break;
    case unacceptable:
      if (lane.request_actions > 1) {
        lane.limit_bytes = lane.request_bytes / 2;
        return {Verdict::retry};
      }
      lane.limit_bytes = limits_.batch_bytes;
      if (lane.request_bytes > kAlwaysFitsBytes || !reply.reason.starts_with("HTTP 413")) {
        return {Verdict::refused,
                fmt::format("{}, for this document of {} bytes alone", reply.reason, lane.request_bytes)};
      }
      break;
    case some_failed:
    case failed:
      // The index may be gone, or come back from an older snapshot.
      for (const auto& action : queue_.in_flight(lane_number)) action->target().forget_writes();
      break;
  }
  return {Verdict::retry, reply.reason};
}

// Returns false if the action has to be sent again.
bool Lanes::conclude(const QueuedAction& action, const bulk::Item& item, int64_t now, Settlement& result) {
  if (item.verdict != Verdict::done) itemized_left_ = limits_.itemized_requests;
  switch (item.verdict) {
    case Verdict::done:
      ++(action.verb == Verb::erase ? figures_.deleted : figures_.written);
      written_.set(action.hash, action.digest);
      clear_dead_letter(action);
      return true;
    case Verdict::refused: return add_dead_letter(action, item.reason, now, result);
    case Verdict::conflict:
      action.target().forget_writes();
      if (item.stored_version > Versions::kHighest) return add_dead_letter(action, item.reason, now, result);
      if (item.stored_version != 0) {
        versions_.overtake(item.stored_version);
      } else if (versions_.available()) {
        versions_.leap();
      }
      break;
    case Verdict::blocked:
      action.target().forget_writes();
      ++figures_.retried;
      note_failure(result.returned, &action.target(), item.reason, false);
      return false;
    case Verdict::retry: break;
  }
  ++figures_.retried;
  if (result.trouble.empty()) result.trouble = item.reason;
  return false;
}

void Lanes::clear_dead_letter(const QueuedAction& action) {
  if (dead_letters_.empty()) return;
  // The delete of an old copy comes just before the write of the row's document, and only that settles its letter.
  if (action.verb == Verb::erase && queue_.has_later_write(action)) return;
  drop_dead_letters(action.target().owner().name, action.address().ref());
}

bool Lanes::add_dead_letter(const QueuedAction& action, std::string reason, int64_t now, Settlement& result) {
  const Address address = action.address();
  auto sentence = fmt::format("document {} of {} was refused: {}", address.id, action.target().name, reason);
  const LetterKey key{action.target().owner().name, std::string{address.id}, std::string{address.member}};
  if (!dead_letters_.contains(key)) {
    size_t& count = letter_counts_[key.target];
    const bool is_live = !action.target().owner().is_generation;
    if (is_live && count >= limits_.dead_letters) {
      result.overflow = std::move(sentence);
      return false;
    }
    if (is_live ? dead_letters_.size() >= kLimitsInAll * std::max(limits_.dead_letters, kMostLettersOfGeneration)
                : count >= kMostLettersOfGeneration) {
      note_failure(result.returned, &action.target(), sentence, true);
      return false;
    }
    ++count;
    result.refusals.push_back(std::move(sentence));
  }
  dead_letters_[key] = {std::string{address.routing}, std::move(reason), now};
  return true;
}

void Lanes::drop_dead_letters(const std::string& target, const std::optional<DocumentRef>& document) {
  const auto is_of_target = [&](const auto& letter) { return letter.first.target == target; };
  const size_t dropped = document ? dead_letters_.erase({target, document->id, document->member})
                                  : std::erase_if(dead_letters_, is_of_target);
  if (dropped > 0) letter_counts_[target] -= dropped;
}

}  // namespace tailrace
