#include "lib/engine/jobs/job_queue.hpp"

#include <algorithm>

namespace tailrace {
namespace {

using Kind = Job::Kind;

constexpr size_t kMostRunningOfKind = 4;
// Past this many jobs with lists of values, one pass over the table is cheaper, and keeps the checkpoint small.
constexpr long kMostNarrowJobs = 50;

// Triggers that keep coming keep a table in passes for a fifth of the time, and a very large one for half of it.
Clock::duration rest_after(Clock::duration pass) { return std::max(pass, std::min<Clock::duration>(4 * pass, 5min)); }

}  // namespace

JobQueue::JobQueue(std::vector<Job> stored, Wakeup& reader) : reader_{reader} {
  for (Job& job : stored) slots_.push_back({{++last_id_, job}, std::move(job)});
}

JobQueue::Id JobQueue::add(Job job) {
  const std::scoped_lock lock{mutex_};
  const auto is_alike = [&](const Slot& other) { return other.job.kind == job.kind && other.job.target == job.target; };
  if (!job.values.empty() && std::ranges::count_if(slots_, is_alike) >= kMostNarrowJobs) {
    job = reconcile_job(job.target, job.lookup.root, job.kind == Kind::cascade, job.reason);
  }
  for (Slot& other : slots_) {
    if (!other.begun && !other.finished && merge_into(other.job, job)) {
      other.durable = other.job;
      other.pending.reset();
      return other.id;
    }
  }
  slots_.push_back({{++last_id_, job}, job});
  reader_.notify();
  return last_id_;
}

bool JobQueue::is_set_aside(const Job& job) const {
  return !job.failure.empty() || (!only_target_.empty() && job.target != only_target_);
}

bool JobQueue::may_begin(const Slot& candidate, Clock::time_point now) const {
  const Job& job = candidate.job;
  size_t running = 0;
  bool awaited = hurried_;
  for (const Slot& other : slots_) {
    if (other.finished || &other == &candidate) continue;
    const bool same_target = other.job.target == job.target;
    if (other.begun && other.job.kind == job.kind && (same_target || ++running == kMostRunningOfKind)) return false;
    if (same_target && job.kind == Kind::reconcile && other.job.kind == Kind::backfill) return false;
    awaited |= same_target && !writes(other.job);
  }
  const auto rest = resting_until_.find(job.target);
  return job.kind != Kind::reconcile || awaited || rest == resting_until_.end() || rest->second <= now;
}

std::vector<JobQueue::Entry> JobQueue::begin_due(Clock::time_point now) {
  const std::scoped_lock lock{mutex_};
  std::vector<Entry> due;
  for (Slot& candidate : slots_) {
    if (candidate.begun || candidate.finished || is_set_aside(candidate.job) || !may_begin(candidate, now)) continue;
    candidate.begun = true;
    candidate.began = now;
    candidate.rows_at_begin = candidate.job.rows_done;
    due.push_back(static_cast<const Entry&>(candidate));
  }
  return due;
}

void JobQueue::hurry() {
  const std::scoped_lock lock{mutex_};
  if (!std::exchange(hurried_, true)) reader_.notify();
}

void JobQueue::work_only_on(std::string target) {
  const std::scoped_lock lock{mutex_};
  only_target_ = std::move(target);
  reader_.notify();
}

void JobQueue::release_all() {
  const std::scoped_lock lock{mutex_};
  for (Slot& each : slots_) each.begun = false;
}

JobQueue::Slot* JobQueue::slot(Id id) {
  const auto found = std::ranges::find_if(slots_, [&](const Slot& each) { return each.id == id; });
  return found == slots_.end() ? nullptr : &*found;
}

void JobQueue::advance(Id id, const Job& job, Ticket ticket, uint64_t rows_expected) {
  const std::scoped_lock lock{mutex_};
  Slot* found = slot(id);
  if (found == nullptr) return;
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
  if (found->job.kind != Kind::reconcile) return;
  const auto now = Clock::now();
  resting_until_[found->job.target] = now + rest_after(now - found->began);
}

void JobQueue::set_failure(Id id, std::string failure) {
  const std::scoped_lock lock{mutex_};
  Slot* found = slot(id);
  if (found == nullptr) return;
  found->job.failure = found->durable.failure = std::move(failure);
  found->pending.reset();
  found->begun = false;
  reader_.notify();
}

void JobQueue::cancel(Id id) {
  const std::scoped_lock lock{mutex_};
  slots_.remove_if([&](const Slot& each) { return each.id == id; });
}

void JobQueue::cancel_all(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  slots_.remove_if([&](const Slot& each) { return each.job.target == target && each.job.kind != Kind::verify; });
}

void JobQueue::retarget(const std::string& from, const std::string& to) {
  const std::scoped_lock lock{mutex_};
  for (Slot& each : slots_) {
    if (each.job.target != from) continue;
    each.pending.reset();
    for (Job* job : {&each.job, &each.durable}) {
      job->target = to;
      if (!job->lookup.target.empty()) job->lookup.target = to;
    }
  }
}

std::vector<JobQueue::Entry> JobQueue::entries() const {
  const std::scoped_lock lock{mutex_};
  std::vector<Entry> entries;
  for (const Slot& each : slots_) {
    if (!each.finished) entries.push_back(static_cast<const Entry&>(each));
  }
  return entries;
}

std::optional<JobQueue::Entry> JobQueue::find(Id id) const {
  const std::scoped_lock lock{mutex_};
  for (const Slot& each : slots_) {
    if (each.id == id && !each.finished) return static_cast<const Entry&>(each);
  }
  return std::nullopt;
}

JobQueue::Id JobQueue::last_id() const {
  const std::scoped_lock lock{mutex_};
  return last_id_;
}

bool JobQueue::will_write(const std::string& target, Id up_to) const {
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(slots_, [&](const Slot& each) {
    return each.id <= up_to && !each.finished && each.job.target == target && writes(each.job);
  });
}

bool JobQueue::idle() const {
  const std::scoped_lock lock{mutex_};
  return std::ranges::all_of(slots_, [&](const Slot& each) { return each.finished || is_set_aside(each.job); });
}

void JobQueue::settle(Ticket delivered) {
  const std::scoped_lock lock{mutex_};
  slots_.remove_if([&](const Slot& each) { return each.finished && *each.finished <= delivered; });
  for (Slot& each : slots_) {
    if (each.pending && each.pending->first <= delivered) each.durable = std::exchange(each.pending, {})->second;
  }
}

std::vector<Job> JobQueue::durable() const {
  const std::scoped_lock lock{mutex_};
  std::vector<Job> jobs;
  for (const Slot& each : slots_) {
    if (each.job.kind != Kind::verify) jobs.push_back(each.durable);
  }
  return jobs;
}

}  // namespace tailrace
