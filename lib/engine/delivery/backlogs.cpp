#include "lib/engine/delivery/backlogs.hpp"

#include <algorithm>

#include "lib/source/query.hpp"

namespace tailrace {
namespace {

// These two limits apply to all targets together, and bound memory and the checkpoint's size. They allow about 20,000
// and 100,000 short ids.
constexpr size_t kMostBytesOfKeys = 2'800'000;
constexpr size_t kMostBytesOfDeletes = 14'000'000;
constexpr size_t kOverheadOfKey = 128;
// An overflowed backlog keeps this many keys, so that a retry has something to try.
constexpr size_t kKeysKeptForRetries = 4;
constexpr unsigned kFailedReadsBeforeParking = 3;

std::string subject_of(const std::string& target) { return "index " + target; }

void merge_backlog(Backlog& into, Backlog from) {
  into.keys.absorb(std::move(from.keys));
  into.deleted.merge(from.deleted);
}

size_t widest_key_in(const Backlog& backlog) {
  size_t widest = 0;
  const auto note_refs = [&](const std::set<DocumentRef>& refs) {
    for (const DocumentRef& ref : refs)
      widest = std::max(widest, ref.id.size() + ref.routing.size() + ref.member.size());
  };
  note_refs(backlog.deleted);
  for (const auto& [target, refs] : backlog.keys.rechecks) note_refs(refs);
  for (const auto& [lookup, tuples] : backlog.keys.lookups) {
    for (const Tuple& tuple : tuples) {
      size_t width = 0;
      for (const std::string& value : tuple) width += value.size();
      widest = std::max(widest, width);
    }
  }
  return widest;
}

// Rechecks are kept as deletes, because a recheck from the stream may be the only record that a row was deleted.
Backlog backlog_of(const std::string& target, DirtyKeys keys) {
  auto rechecks = keys.rechecks.extract(target);
  return {.keys = std::move(keys), .deleted = rechecks ? std::move(rechecks.mapped()) : std::set<DocumentRef>{}};
}

// Returns the largest entry by `size_of` if the sum over all entries exceeds `limit`, and null otherwise.
auto* largest_over_limit(auto& entries, size_t limit, auto&& size_of) {
  decltype(&entries.begin()->second) largest = nullptr;
  size_t total = 0;
  for (auto& [target, entry] : entries) {
    total += size_of(entry);
    if (largest == nullptr || size_of(entry) > size_of(*largest)) largest = &entry;
  }
  return total > limit ? largest : nullptr;
}

}  // namespace

Backlogs::Backlogs(const std::map<std::string, Backlog>& stored, Health& health, Wakeup& reader, Pauses pauses)
    : health_{health}, reader_{reader}, pauses_{std::move(pauses)}, parked_{pauses_.size()} {
  // Stored backlogs do not park their targets at first, because the cause may be gone.
  for (const auto& [target, backlog] : stored) {
    entries_[target].widest_key = widest_key_in(backlog);
    static_cast<Backlog&>(entries_[target]) = backlog;
  }
}

// The troubles are cleared because a service keeps the same Health after it has lost the state.
Backlogs::~Backlogs() {
  for (const auto& [target, entry] : entries_) health_.clear(subject_of(target));
}

const std::string& Backlogs::owner_of(const std::pair<const std::string, Entry>& entry) {
  return entry.second.family.empty() ? entry.first : entry.second.family;
}

bool Backlogs::is_waiting_for_operator(const std::pair<const std::string, Entry>& entry) const {
  return entry.second.suspended || tailrace::is_paused(pauses_, owner_of(entry));
}

Backlogs::Entry& Backlogs::fail(const std::string& target, const std::exception& cause, bool parks) {
  auto& named = *entries_.try_emplace(target).first;
  Entry& entry = named.second;
  if (is_waiting_for_operator(named)) return entry;
  entry.cause = cause.what();
  if (parks) set_parked(entry, true);
  health_.fail(subject_of(target), cause, owner_of(named));
  reader_.notify();
  return entry;
}

void Backlogs::set_parked(Entry& entry, bool parked) {
  if (std::exchange(entry.parked, parked) != parked) parked ? ++parked_ : --parked_;
}

void Backlogs::park(const std::string& target, const std::exception& cause, const std::string& family) {
  const std::scoped_lock lock{mutex_};
  entries_[target].family = family;
  fail(target, cause, true);
}

void Backlogs::take_back(Returned returned) {
  const std::scoped_lock lock{mutex_};
  const std::string& target = returned.target->name;
  if (const Target* family = returned.target->family) entries_[target].family = family->name;
  Entry& entry = returned.refuses_documents
                     ? fail(target, SetupError{returned.cause, "so were too many others, so mend the mapping"}, true)
                     : fail(target, Outage{returned.cause}, true);
  entry.retry_returned = true;
  Backlog more{.deleted = std::move(returned.deleted)};
  if (!returned.written.empty()) more.keys.rechecks[returned.target->owner().name] = std::move(returned.written);
  add(entry, std::move(more));
  keep_within_bounds();
}

void Backlogs::add(Entry& entry, Backlog more) {
  entry.widest_key = std::max(entry.widest_key, widest_key_in(more));
  merge_backlog(entry, std::move(more));
}

void Backlogs::defer(const std::string& target, DirtyKeys keys, const std::exception& cause, bool parks) {
  const std::scoped_lock lock{mutex_};
  const bool keeps_failing = ++entries_[target].failed_reads >= kFailedReadsBeforeParking;
  Entry& entry = fail(target, cause, parks || keeps_failing);
  entry.retry_size = std::clamp<size_t>(keys.size() / 2, 1, kMostTuples);
  add(entry, backlog_of(target, std::move(keys)));
  keep_within_bounds();
}

void Backlogs::note_success(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = entries_.find(target); found != entries_.end()) found->second.failed_reads = 0;
}

void Backlogs::keep_within_bounds() {
  for (auto& [target, entry] : entries_) {
    if (entry.suspended) entry.deleted.clear();
    if (entry.overflowed) entry.keys = entry.keys.extract(0, entry.suspended ? 0 : kKeysKeptForRetries);
  }
  const auto spare_keys = [](const Entry& entry) {
    return entry.overflowed ? 0 : entry.keys.size() * (kOverheadOfKey + entry.widest_key);
  };
  while (Entry* entry = largest_over_limit(entries_, kMostBytesOfKeys, spare_keys)) {
    entry->overflowed = true;
    entry->keys = entry->keys.extract(0, kKeysKeptForRetries);
  }
  // The reconcile deletes these documents too, or reports them if it may not sweep the index.
  const auto deletes = [](const Entry& entry) { return entry.deleted.size() * (kOverheadOfKey + entry.widest_key); };
  while (Entry* entry = largest_over_limit(entries_, kMostBytesOfDeletes, deletes)) {
    entry->overflowed = true;
    entry->deleted.clear();
  }
}

bool Backlogs::is_parked(const std::string& target) const {
  if (parked_ == 0) return false;
  const std::scoped_lock lock{mutex_};
  const auto found = entries_.find(target);
  return (found != entries_.end() && found->second.parked) || tailrace::is_paused(pauses_, target);
}

// Returns null if the target's changes may go on.
Backlogs::Entry* Backlogs::diverting(const std::string& target, bool from_reader) {
  if (!pauses_.empty() && tailrace::is_paused(pauses_, target)) {
    Entry& entry = entries_[target];
    if (entry.cause.empty()) entry.cause = "it was paused";
    return &entry;
  }
  const auto found = entries_.find(target);
  if (found == entries_.end() || !found->second.parked || (from_reader && found->second.retrying)) return nullptr;
  return &found->second;
}

bool Backlogs::diverts(const std::string& target, bool from_reader) {
  if (parked_ == 0) return false;
  const std::scoped_lock lock{mutex_};
  return diverting(target, from_reader) != nullptr;
}

void Backlogs::add(Entry& entry, const Action& action) {
  const Address& address = action.address;
  if (address.target->family != nullptr) entry.family = address.target->family->name;
  (is_delete(action.verb) ? entry.deleted : entry.keys.rechecks[address.target->owner().name]).insert(address.ref());
  entry.widest_key = std::max(entry.widest_key, address.id.size() + address.routing.size() + address.member.size());
}

void Backlogs::keep(const Actions& actions) {
  if (actions.empty()) return;
  const std::scoped_lock lock{mutex_};
  for (size_t at = 0; at < actions.size(); ++at) {
    Entry& entry = entries_[actions[at].address.target->name];
    if (entry.cause.empty()) entry.cause = "an index was not ready";
    entry.retry_returned = true;
    add(entry, actions[at]);
  }
  keep_within_bounds();
  reader_.notify();
}

const Actions& Backlogs::divert(const Actions& actions, bool from_reader, Actions& rest) {
  if (parked_ == 0) return actions;
  const std::scoped_lock lock{mutex_};
  for (size_t at = 0; at < actions.size(); ++at) {
    const Action action = actions[at];
    Entry* const entry = diverting(action.address.target->name, from_reader);
    entry != nullptr ? add(*entry, action) : rest.append(action);
  }
  keep_within_bounds();
  return rest;
}

void Backlogs::divert(const std::string& target, DirtyKeys& keys) {
  const std::scoped_lock lock{mutex_};
  const bool is_diverted = diverting(target, false) != nullptr;
  const auto found = entries_.find(target);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  if (is_diverted) {
    if (entry.untried.size() + keys.size() <= kMostTuples) entry.untried.absorb({.lookups = keys.lookups});
    add(entry, backlog_of(target, std::exchange(keys, {})));
    keep_within_bounds();
  } else if (!entry.overflowed) {
    // Leave out keys that are in the backlog already: an unreadable row would fail the keys that are read with it.
    keys.subtract({.lookups = entry.keys.lookups});
  }
}

std::vector<std::string> Backlogs::due() const {
  const std::scoped_lock lock{mutex_};
  std::vector<std::string> targets;
  for (const auto& named : entries_) {
    const auto& [target, entry] = named;
    if (!is_waiting_for_operator(named) && !entry.retrying && entry.not_before <= Clock::now())
      targets.push_back(target);
  }
  return targets;
}

// A retry starts at a random key, so that a key that always fails does not block the others.
Backlog Backlogs::begin_retry(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  Entry& entry = entries_[target];
  Backlog& retrying = entry.retrying.emplace();
  retrying.family = entry.family;
  entry.retry_returned = false;
  if (!entry.untried.empty()) {
    retrying.keys = entry.untried.extract(0, entry.retry_size);
    entry.keys.subtract(retrying.keys);
    return retrying;
  }
  const size_t offset = entry.size() <= entry.retry_size ? 0 : random_() % (entry.size() - entry.retry_size + 1);
  const size_t skipped = std::min(offset, entry.deleted.size());
  auto next = std::next(entry.deleted.begin(), static_cast<long>(skipped));
  while (next != entry.deleted.end() && retrying.deleted.size() < entry.retry_size)
    retrying.deleted.insert(entry.deleted.extract(next++));
  retrying.keys = entry.keys.extract(offset - skipped, entry.retry_size - retrying.deleted.size());

  return retrying;
}

void Backlogs::put_retry_back(Entry& entry) {
  if (entry.retrying) merge_backlog(entry, *std::exchange(entry.retrying, {}));
}

void Backlogs::slow_down(Entry& entry, Clock::duration took) {
  entry.retry_size = std::max<size_t>(std::min(entry.retry_size, entry.size()) / 2, 1);
  entry.not_before = Clock::now() + pause_after_failure(entry.backoff, took);
}

void Backlogs::fail_retry(const std::string& target, const std::exception& cause, Clock::duration took) {
  const std::scoped_lock lock{mutex_};
  if (!entries_.contains(target)) return;
  Entry& entry = fail(target, cause, false);
  put_retry_back(entry);
  slow_down(entry, took);
}

bool Backlogs::end_retry(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  const auto found = entries_.find(target);
  if (found == entries_.end() || !found->second.retrying) return false;
  Entry& entry = found->second;
  entry.retrying.reset();
  if (entry.retry_returned || entry.suspended) {
    slow_down(entry, {});
    return false;
  }
  set_parked(entry, false);
  health_.clear(subject_of(target));
  entry.failed_reads = 0;
  entry.backoff.reset();
  entry.retry_size = std::min(entry.retry_size * 2, kMostTuples);
  // Finish the deletes first. In an index that it may not sweep, the reconcile would only report them.
  if (entry.overflowed) return entry.deleted.empty();
  erase_if_done(target);
  return false;
}

void Backlogs::reconcile_queued(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = entries_.find(target); found != entries_.end() && !found->second.suspended) {
    found->second.overflowed = false;
    erase_if_done(target);
  }
}

void Backlogs::erase_if_done(const std::string& target) {
  const Entry& entry = entries_.at(target);
  if (entry.size() == 0 && !entry.parked) entries_.erase(target);
}

void Backlogs::cancel_retries() {
  const std::scoped_lock lock{mutex_};
  for (auto& [target, entry] : entries_) put_retry_back(entry);
}

void Backlogs::set_pauses(Pauses pauses, const IndexStates& known) {
  const std::scoped_lock lock{mutex_};
  for (const auto& [target, state] : known) {
    Entry* const entry = diverting(target, false);
    if (entry == nullptr || !tailrace::is_paused(pauses_, target) || tailrace::is_paused(pauses, target)) continue;
    set_parked(*entry, true);
    entry->not_before = {};
  }
  parked_ += pauses.size() - pauses_.size();
  pauses_ = std::move(pauses);
  for (const auto& named : entries_) {
    if (is_waiting_for_operator(named)) health_.clear(subject_of(named.first));
  }
  reader_.notify();
}

Pauses Backlogs::pauses() const {
  const std::scoped_lock lock{mutex_};
  return pauses_;
}

bool Backlogs::is_paused(const std::string& target) const {
  const std::scoped_lock lock{mutex_};
  return tailrace::is_paused(pauses_, target);
}

void Backlogs::erase_members_of(const std::string& family) {
  for (auto named = entries_.begin(); named != entries_.end();) {
    if (named->second.family != family) {
      ++named;
      continue;
    }
    set_parked(named->second, false);
    health_.clear(subject_of(named->first));
    named = entries_.erase(named);
  }
}

void Backlogs::suspend(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  erase_members_of(target);
  Entry& entry = entries_[target];
  entry.suspended = entry.overflowed = true;
  entry.cause = "its reindex has failed or is being aborted";
  set_parked(entry, true);
  keep_within_bounds();
  health_.clear(subject_of(target));
}

bool Backlogs::is_suspended(const std::string& target) const {
  const std::scoped_lock lock{mutex_};
  return entries_.contains(target) && entries_.at(target).suspended;
}

void Backlogs::forget(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  erase_members_of(target);
  if (auto entry = entries_.extract(target)) set_parked(entry.mapped(), false);
  health_.clear(subject_of(target));
}

bool Backlogs::owes(const std::string& target) const {
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(entries_, [&](const auto& named) { return owner_of(named) == target; });
}

std::set<std::string> Backlogs::targets() const {
  const std::scoped_lock lock{mutex_};
  std::set<std::string> targets;
  for (const auto& named : entries_) {
    if (!is_waiting_for_operator(named)) targets.insert(owner_of(named));
  }
  return targets;
}

std::map<std::string, std::string> Backlogs::causes() const {
  const std::scoped_lock lock{mutex_};
  std::map<std::string, std::string> causes;
  for (const auto& named : entries_) {
    const auto& [target, entry] = named;
    if (!is_waiting_for_operator(named))
      causes.emplace(owner_of(named), entry.family.empty() ? entry.cause : target + ": " + entry.cause);
  }
  return causes;
}

std::map<std::string, Backlog> Backlogs::durable() const {
  const std::scoped_lock lock{mutex_};
  std::map<std::string, Backlog> backlogs;
  for (const auto& [target, entry] : entries_) {
    Backlog& backlog = backlogs[target] = static_cast<const Backlog&>(entry);
    if (entry.retrying) merge_backlog(backlog, *entry.retrying);
  }
  return backlogs;
}

}  // namespace tailrace
