#include "lib/engine/jobs/dirty_writer.hpp"

#include "lib/engine/jobs/attempt.hpp"

namespace tailrace {
namespace {

// A lookup that finds more rows than this goes on as a job, so that other changes need not wait for it.
constexpr size_t kMostRowsAtOnce = 2000;

}  // namespace

bool DirtyWriter::write_new() {
  if (Clock::now() < not_before_) return false;
  auto taken = queue_.take();
  if (!taken) return false;

  const auto write_all = [&] {
    auto parts = taken->dirty.split_by_target();
    DirtyKeys some;
    try {
      for (auto& [target, keys] : parts) {
        while (backlogs_.divert(target, keys), !keys.empty()) {
          some = keys.extract(0, kMostTuples);
          write_or_defer(target, some);
          some = {};
        }
      }
    } catch (...) {
      for (auto& [target, keys] : parts) some.absorb(std::move(keys));
      queue_.put_back(std::move(some));
      throw;
    }
  };
  const auto on_outage = [&](const std::exception& error) {
    reader_.reset();
    not_before_ = Clock::now() + backoff_.next();
    context_.health.fail(kDirtySubject, error, "");
  };
  if (!attempt(write_all, on_outage)) return false;
  queue_.done(taken->number, context_.sink.submitted());
  backoff_.reset();
  context_.health.clear(kDirtySubject);
  return true;
}

// Throws if the whole source is down.
void DirtyWriter::write_or_defer(const std::string& target, const DirtyKeys& keys) {
  const auto began = Clock::now();
  const auto defer = [&](const std::exception& error) {
    const bool timed_out = reader_.reset(Clock::now() - began);
    writer_.await_stream();
    backlogs_.defer(target, keys, error, timed_out);
  };
  if (attempt([&] { write(keys); }, defer)) backlogs_.note_success(target);
}

void DirtyWriter::write(const DirtyKeys& keys) {
  for (const auto& [target, refs] : keys.rechecks) writer_.recheck(target, refs, DocumentWriter::Deletes::named);
  for (const auto& [lookup, values] : keys.lookups) write_lookup(lookup, {values.begin(), values.end()});
}

void DirtyWriter::write_lookup(const Lookup& lookup, const std::vector<Tuple>& values) try {
  TableReader::Page page;
  for (size_t rows = 0; !page.is_last && rows < kMostRowsAtOnce; rows += page.rows)
    page = writer_.rewrite(lookup, values, page.next, kMostRowsAtOnce);
  if (page.is_last) return;
  // The job starts without a cursor, so that later changes of the same rows can merge into it.
  context_.repairs.queue({.kind = Job::Kind::fan_out,
                          .target = lookup.target,
                          .reason = "a change reaches many documents",
                          .lookup = lookup,
                          .values = {values.begin(), values.end()}});
} catch (const Unreadable& fault) {
  context_.repairs.queue(reconcile_instead_of(lookup, fault));
}

bool DirtyWriter::retry_backlogs() {
  const size_t ended = std::erase_if(retries_, [&](const auto& retry) {
    if (context_.sink.delivered() < retry.second.last_action) return false;
    end_retry(retry.first, retry.second.owner);
    return true;
  });
  for (const std::string& target : backlogs_.due()) {
    if (!retries_.contains(target)) begin_retry(target);
    write_new();
  }
  return ended > 0;
}

void DirtyWriter::begin_retry(const std::string& target) {
  const auto began = Clock::now();
  const Backlog some = backlogs_.begin_retry(target);
  const std::string& owner = some.family.empty() ? target : some.family;
  // Whatever held the target up, or whoever paused it, may have changed its index.
  context_.targets[owner].forget_writes();
  const auto retry = [&] {
    if (backlogs_.is_parked(target)) context_.index_manager.check(owner, context_.stop);
    writer_.recheck(owner, some.deleted, DocumentWriter::Deletes::named);
    // These rechecks replace failed writes. If the row is gone, a delete stops such a write that is still on its way.
    // But after an edit of the rules, the row may only seem to be gone.
    const auto deletes =
        context_.registry.is_unconfirmed(owner) ? DocumentWriter::Deletes::none : DocumentWriter::Deletes::proved;
    for (const auto& [name, refs] : some.keys.rechecks) {
      if (writer_.recheck(owner, refs, deletes).spared > 0) report_lost_states(owner);
    }
    write({.lookups = some.keys.lookups});
    retries_[target] = {owner, context_.sink.submitted()};
  };
  attempt(retry, [&](const std::exception& error) {
    reader_.reset(Clock::now() - began);
    backlogs_.fail_retry(target, error, Clock::now() - began);
  });
}

void DirtyWriter::end_retry(const std::string& target, const std::string& owner) {
  if (!backlogs_.end_retry(target)) return;
  // This reconcile replaces dropped changes, so it runs even with reconcile = "report".
  Job job =
      context_.repairs.whole_reconcile(owner, "more changes came while it was parked or paused than could be kept");
  job.from_source = true;
  context_.jobs.add(std::move(job));
  report_lost_states(owner);
  backlogs_.reconcile_queued(target);
}

// A backlog holds only keys, and a row that is gone cannot be read again.
void DirtyWriter::report_lost_states(const std::string& target) {
  if (std::ranges::none_of(reader_.layout().rules_of(target), &Rule::ignore_deletes)) return;
  context_.health.note(
      target,
      "rows may have been changed and then deleted while it was parked or paused, and their last state, which "
      "on_delete = \"ignore\" would have kept, cannot be read any more");
}

}  // namespace tailrace
