#include "lib/engine/delivery/job_queue.hpp"

#include <algorithm>

namespace tailrace {
namespace {

using Kind = Job::Kind;

// If the waiting jobs of all targets would hold more values than this, a new job becomes a reconcile of its table. That
// is cheaper, and keeps memory and the checkpoint small.
constexpr size_t kMostWaitingValues = 20'000;
constexpr long kMostNarrowJobsOfTarget = 50;

// One audit at a time makes its throttle that of the whole engine.
size_t most_running(Kind kind) { return kind == Kind::audit ? 1 : 4; }

// If a table keeps needing reconciles, they run for a fifth of the time, or up to half of it for a very large table.
Clock::duration rest_after(Clock::duration pass) { return std::max(pass, std::min<Clock::duration>(4 * pass, 5min)); }

JobQueue::Group group_of(Kind kind) {
  return kind == Kind::fan_out || kind == Kind::cascade ? JobQueue::Group::changes : JobQueue::Group::passes;
}

Job widen_to_reconcile(const Job& narrow) {
  Job job = reconcile_job(narrow.target, narrow.lookup.root, narrow.kind == Kind::cascade, narrow.reason);
  job.from_source = narrow.from_source;
  return job;
}

}  // namespace

JobQueue::JobQueue(std::vector<Job> stored) {
  for (Job& job : stored) insert(std::move(job));
}

JobQueue::Slot* JobQueue::slot(Id id) {
  const auto found = slots_.find(id);
  return found == slots_.end() ? nullptr : &found->second;
}

const std::set<JobQueue::Id>& JobQueue::ids_of(const std::string& target) const {
  static const std::set<Id> kNone;
  const auto found = by_target_.find(target);
  return found == by_target_.end() ? kNone : found->second;
}

JobQueue::Id JobQueue::insert(Job job) {
  const Id id = ++last_id_;
  by_target_[job.target].insert(id);
  set_waiting(slots_.emplace(id, Slot{{id, job}, job}).first->second);
  return id;
}

void JobQueue::set_waiting(Slot& slot) {
  slot.begun = false;
  running_[slot.job.kind].erase(slot.id);
  waiting_[slot.job.kind].insert(slot.id);
  wakeup_of(group_of(slot.job.kind)).notify();
}

void JobQueue::erase(Id id) {
  const auto node = slots_.extract(id);
  if (!node) return;
  const Job& job = node.mapped().job;
  waiting_[job.kind].erase(id);
  running_[job.kind].erase(id);
  by_target_[job.target].erase(id);
}

bool JobQueue::has_room_for_values(const Job& job) {
  size_t values = job.values.size();
  for (const Kind kind : {Kind::cascade, Kind::fan_out}) {
    for (const Id id : waiting_[kind]) values += slots_.at(id).job.values.size();
  }
  const auto is_alike = [&](Id id) { return slots_.at(id).job.kind == job.kind; };
  return values <= kMostWaitingValues && std::ranges::count_if(ids_of(job.target), is_alike) < kMostNarrowJobsOfTarget;
}

JobQueue::Id JobQueue::add(Job job) {
  const std::scoped_lock lock{mutex_};
  if (!job.values.empty() && job.kind != Kind::resync && !has_room_for_values(job)) job = widen_to_reconcile(job);
  for (const Id id : ids_of(job.target)) {
    Slot& other = slots_.at(id);
    if (other.begun || other.finished || !merge_into(other.job, job)) continue;
    other.durable = other.job;
    other.pending.reset();
    return id;
  }
  return insert(std::move(job));
}

bool JobQueue::is_set_aside(const Job& job) const {
  if (is_audit(job) && !allows_audits_) return true;
  return !job.failure.empty() || awaits_swap(job) || (!only_target_.empty() && job.target != only_target_);
}

bool JobQueue::may_begin(const Slot& candidate, Clock::time_point now) const {
  const Job& job = candidate.job;
  bool awaited = hurried_;
  for (const Id id : ids_of(job.target)) {
    const Slot& other = slots_.at(id);
    if (other.finished || id == candidate.id) continue;
    if (other.begun && other.job.kind == job.kind) return false;
    if ((job.kind == Kind::reconcile || is_audit(job)) && other.job.kind == Kind::backfill) return false;
    awaited |= !writes(other.job) && !awaits_swap(other.job) && !is_audit(other.job);
  }
  const auto rest = resting_until_.find(job.target);
  return job.kind != Kind::reconcile || awaited || rest == resting_until_.end() || rest->second <= now;
}

std::vector<JobQueue::Entry> JobQueue::begin_due(Group group, Clock::time_point now) {
  const std::scoped_lock lock{mutex_};
  std::vector<Entry> due;
  for (auto& [kind, waiting] : waiting_) {
    if (group_of(kind) != group) continue;
    std::set<Id>& running = running_[kind];
    for (auto next = waiting.begin(); next != waiting.end() && running.size() < most_running(kind);) {
      Slot& candidate = slots_.at(*next++);
      if (is_set_aside(candidate.job) || !may_begin(candidate, now)) continue;
      running.insert(waiting.extract(candidate.id));
      candidate.begun = true;
      candidate.began = now;
      candidate.rows_at_begin = candidate.job.rows_done;
      due.push_back(static_cast<const Entry&>(candidate));
    }
  }
  return due;
}

void JobQueue::hurry() {
  const std::scoped_lock lock{mutex_};
  if (!std::exchange(hurried_, true)) wakeup_of(Group::passes).notify();
}

void JobQueue::work_only_on(std::string target) {
  const std::scoped_lock lock{mutex_};
  only_target_ = std::move(target);
  for (Wakeup& wakeup : wakeups_) wakeup.notify();
}

void JobQueue::allow_audits() {
  const std::scoped_lock lock{mutex_};
  if (!std::exchange(allows_audits_, true)) wakeup_of(Group::passes).notify();
}

void JobQueue::restart_audit(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  for (const Id id : std::set{ids_of(target)}) {
    if (!is_audit(slots_.at(id).job) || slots_.at(id).finished) continue;
    erase(id);
    insert(audit_job(target));
  }
}

bool JobQueue::is_left_for_later(const std::string& target) const {
  const std::scoped_lock lock{mutex_};
  return is_set_aside({.target = target});
}

void JobQueue::release_all(Group group) {
  const std::scoped_lock lock{mutex_};
  for (auto& [id, each] : slots_) {
    if (!each.finished && group_of(each.job.kind) == group) set_waiting(each);
  }
}

void JobQueue::set_stalled(Id id, bool stalled) {
  const std::scoped_lock lock{mutex_};
  const Slot* found = slot(id);
  if (found == nullptr || !found->begun || found->finished) return;
  std::set<Id>& running = running_[found->job.kind];
  if (stalled) {
    running.erase(id);
  } else if (is_audit(found->job) && !running.empty() && !running.contains(id)) {
    // Another audit has taken its place. It waits under a new id, which ends the attempt that had stalled.
    Job job = found->durable;
    erase(id);
    insert(std::move(job));
  } else {
    running.insert(id);
  }
}

void JobQueue::advance(Id id, const Job& job, Ticket ticket, uint64_t rows_expected) {
  const std::scoped_lock lock{mutex_};
  Slot* found = slot(id);
  if (found == nullptr || !found->begun) return;
  found->job = job;
  found->rows_expected = rows_expected;
  found->rows_per_second = static_cast<double>(job.rows_done - std::min(job.rows_done, found->rows_at_begin)) /
                           std::max(in_seconds(Clock::now() - found->began), 0.001);
  if (!found->pending) found->pending.emplace(ticket, job);
}

void JobQueue::finish(Id id, Ticket ticket) {
  const std::scoped_lock lock{mutex_};
  Slot* found = slot(id);
  if (found == nullptr) return;
  found->finished = ticket;
  running_[found->job.kind].erase(id);
  endings_.notify();
  if (found->job.kind != Kind::reconcile) return;
  const auto now = Clock::now();
  resting_until_[found->job.target] = now + rest_after(now - found->began);
}

void JobQueue::set_aside(Id id, const std::function<void(Job&)>& change) {
  const std::scoped_lock lock{mutex_};
  Slot* found = slot(id);
  if (found == nullptr) return;
  change(found->job);
  change(found->durable);
  found->pending.reset();
  set_waiting(*found);
}

// The job gets a new id, so that the reader cannot mistake it for the attempt that failed.
void JobQueue::take_up_again(Id id, const std::function<void(Job&)>& change) {
  const std::scoped_lock lock{mutex_};
  const Slot* found = slot(id);
  if (found == nullptr) return;
  Job job = found->job;
  job.failure.clear();
  change(job);
  erase(id);
  insert(std::move(job));
}

void JobQueue::cancel(Id id) {
  const std::scoped_lock lock{mutex_};
  erase(id);
}

void JobQueue::cancel_all(const std::string& target, bool (*is_meant)(const Job&)) {
  const std::scoped_lock lock{mutex_};
  for (const Id id : std::set{ids_of(target)}) {
    if (is_meant(slots_.at(id).job)) erase(id);
  }
}

void JobQueue::retarget(const std::string& from, const std::string& to) {
  const std::scoped_lock lock{mutex_};
  for (const Id id : ids_of(from)) {
    Slot& each = slots_.at(id);
    each.pending.reset();
    for (Job* job : {&each.job, &each.durable}) {
      job->target = to;
      if (!job->lookup.target.empty()) job->lookup.target = to;
    }
  }
  by_target_[to].merge(by_target_[from]);
}

std::vector<JobQueue::Entry> JobQueue::entries() const {
  const std::scoped_lock lock{mutex_};
  std::vector<Entry> entries;
  for (const auto& [id, each] : slots_) {
    if (!each.finished) entries.push_back(static_cast<const Entry&>(each));
  }
  return entries;
}

std::vector<JobQueue::Entry> JobQueue::entries(Kind kind) const {
  const std::scoped_lock lock{mutex_};
  std::vector<Entry> entries;
  for (const auto& [id, each] : slots_) {
    if (!each.finished && each.job.kind == kind) entries.push_back(static_cast<const Entry&>(each));
  }
  return entries;
}

size_t JobQueue::running(Kind kind) const {
  const std::scoped_lock lock{mutex_};
  const auto found = running_.find(kind);
  return found != running_.end() ? found->second.size() : 0;
}

std::optional<JobQueue::Entry> JobQueue::find(Id id) const {
  const std::scoped_lock lock{mutex_};
  const auto found = slots_.find(id);
  if (found == slots_.end() || found->second.finished) return std::nullopt;
  return static_cast<const Entry&>(found->second);
}

bool JobQueue::is_begun(Id id) const {
  const std::scoped_lock lock{mutex_};
  return slots_.contains(id) && slots_.at(id).begun;
}

bool JobQueue::any_of(const std::string& target, const std::function<bool(const Entry&)>& test) const {
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(ids_of(target), [&](Id id) { return !slots_.at(id).finished && test(slots_.at(id)); });
}

bool JobQueue::has_audit(const std::string& target) const {
  return any_of(target, [](const Entry& entry) { return is_audit(entry.job); });
}

bool JobQueue::will_write(const std::string& target, Id up_to) const {
  return any_of(target, [&](const Entry& entry) { return entry.id <= up_to && writes(entry.job); });
}

std::set<std::string> JobQueue::busy_targets(size_t most, const std::function<bool(const std::string&)>& counts) const {
  const std::scoped_lock lock{mutex_};
  std::set<std::string> targets;
  for (const auto& [id, each] : slots_) {
    if (targets.size() >= most) break;
    if (each.finished || is_audit(each.job) || is_set_aside(each.job)) continue;
    if (counts(each.job.target)) targets.insert(each.job.target);
  }
  return targets;
}

JobQueue::Id JobQueue::last_id() const {
  const std::scoped_lock lock{mutex_};
  return last_id_;
}

void JobQueue::settle(Ticket delivered) {
  const std::scoped_lock lock{mutex_};
  for (auto next = slots_.begin(); next != slots_.end();) {
    Slot& each = next++->second;
    if (each.pending && each.pending->first <= delivered) each.durable = std::exchange(each.pending, {})->second;
    if (each.finished && *each.finished <= delivered) erase(each.id);
  }
}

std::vector<Job> JobQueue::durable() const {
  const std::scoped_lock lock{mutex_};
  std::vector<Job> jobs;
  for (const auto& [id, each] : slots_) {
    if (is_stored(each.job)) jobs.push_back(each.durable);
  }
  return jobs;
}

}  // namespace tailrace
