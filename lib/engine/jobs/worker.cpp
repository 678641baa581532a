#include "lib/engine/jobs/worker.hpp"

#include "lib/base/log.hpp"
#include "lib/base/progress.hpp"

namespace tailrace {
namespace {

using Kind = Job::Kind;
using Step = Task::Step;

// A lookup that finds more roots than this goes on as a job, so that other changes need not wait for it.
constexpr size_t kMostRowsAtOnce = 2000;
constexpr auto kLogProgressEvery = 10s;
constexpr auto kRetryProblemsEvery = 1min;
// A stream that keeps the lanes full leaves a job at least this.
constexpr auto kLongestBetweenSteps = 1s;
// Shorter than any server's wait_timeout.
constexpr auto kLongestIdleSession = 20s;

// Takes up to `most` elements out of a set, but only once `use` has not thrown.
template <typename T>
void consume(std::set<T>& set, size_t most, auto&& use) {
  const auto end = std::next(set.begin(), static_cast<long>(std::min(most, set.size())));
  use(set.begin(), end);
  set.erase(set.begin(), end);
}

}  // namespace

std::string describe(const JobQueue::Entry& entry) {
  const Job& job = entry.job;
  const auto name = fmt::format("{} of {}", name_of(job.kind), job.target);
  if (!job.failure.empty()) return fmt::format("{}: {}", name, job.failure);
  if (!entry.begun || job.rows_done == 0) return name + ": waiting";
  return fmt::format("{}: {} rows, {}", name, with_commas(job.rows_done),
                     describe_progress(static_cast<double>(job.rows_done), static_cast<double>(entry.rows_expected),
                                       entry.rows_per_second, "rows"));
}

void Worker::run() {
  Books& books = context_.books;
  for (auto last_busy = Clock::now();;) {
    throw_if_stopped(context_.stop);
    for (JobQueue::Entry& entry : books.board.begin_due(Clock::now())) begin(std::move(entry));
    retry_problems();
    bool busy = write_dirty();
    for (auto running = running_.begin(); running != running_.end();) {
      const Step result = step(*running);
      running = result == Step::done ? running_.erase(running) : std::next(running);
      if (result != Step::waiting) write_dirty();
      busy |= result != Step::waiting;
    }
    const auto now = Clock::now();
    if (busy) {
      last_busy = now;
      continue;
    }
    if (now - last_busy > kLongestIdleSession) context_.reader.reset();
    // Tasks wait for what nobody announces, and most of it comes soon.
    const bool polls = !running_.empty() || now < dirty_retry_.not_before + 1s;
    books.reader_wakeup.wait(polls ? std::clamp<Clock::duration>((now - last_busy) / 4, 1ms, 100ms) : 1s,
                             context_.stop);
  }
}

bool Worker::attempt(const std::string& subject, Retry& retry, const std::function<void()>& work) {
  const auto began = Clock::now();
  if (began < retry.not_before) return false;
  const auto fail = [&](const std::exception& error) {
    context_.reader.reset(Clock::now() - began >= context_.reader.timeout());
    retry.not_before = Clock::now() + retry.backoff.next();
    health_.fail(subject, error.what());
    return false;
  };
  try {
    work();
  } catch (const Outage& outage) {
    return fail(outage);
  } catch (const SetupError& refusal) {
    if (!outlasts_refusals_) throw;
    return fail(refusal);
  }
  retry.backoff.reset();
  health_.clear(subject);
  return true;
}

bool Worker::write_dirty() {
  if (Clock::now() < dirty_retry_.not_before) return false;
  auto taken = context_.books.dirty.take();
  if (!taken) return false;
  Dirty& dirty = taken->dirty;
  return attempt("reading changed rows", dirty_retry_, [&] {
    try {
      for (auto& [target, refs] : dirty.rechecks) {
        while (!refs.empty()) {
          consume(refs, kMostTuples, [&, &name = target](auto from, auto to) {
            context_.recheck(name, {from, to}, JobContext::Deletes::named);
          });
        }
      }
      for (auto& [lookup, values] : dirty.lookups) {
        while (!values.empty()) {
          consume(values, kMostTuples, [&, &by = lookup](auto from, auto to) { write_lookup(by, {from, to}); });
        }
      }
    } catch (...) {
      context_.books.dirty.put_back(std::move(dirty));
      throw;
    }
    context_.books.dirty.done(taken->number, context_.output.submitted());
  });
}

void Worker::write_lookup(const Lookup& lookup, const std::vector<Tuple>& values) try {
  TableReader::Page page;
  size_t rows = 0;
  while (!page.is_last && rows < kMostRowsAtOnce) {
    page = context_.rewrite(lookup.target, lookup.root, &lookup, values, page.next, kMostRowsAtOnce);
    rows += page.rows;
  }
  if (page.is_last) return;
  // With no cursor, so that it can stand for later changes of the same rows too.
  context_.books.queue({.kind = Kind::fan_out,
                        .target = lookup.target,
                        .reason = "a change reaches many documents",
                        .lookup = lookup,
                        .values = {values.begin(), values.end()}});
} catch (const Unreadable& fault) {
  context_.books.queue(reconcile_job(lookup.target, lookup.root, false, fault.cause()));
}

// A grant may come back, or a table be restored, with nothing in the log to say so.
void Worker::retry_problems() try {
  if (Clock::now() - problems_retried_ < kRetryProblemsEvery) return;
  problems_retried_ = Clock::now();
  for (const auto& [target, state] : context_.books.roster.all()) {
    for (const auto& [name, table] : state.tables) {
      if (table.problem.empty() || context_.books.board.will_write(target, context_.books.board.last_id())) continue;
      try {
        context_.reader.look_afresh(++context_.books.schema_epoch);
        context_.reader.plans(target, name);
        context_.books.queue(reconcile_job(target, name, true, name.text() + " can be read again"));
      } catch (const SetupError&) {
      }
    }
  }
} catch (const Outage&) {
  context_.reader.reset();
}

void Worker::begin(JobQueue::Entry entry) {
  Running& running = running_.emplace_back(Running{std::move(entry)});
  Job job = running.entry.job;
  running.name = fmt::format("{} of {}", name_of(job.kind), job.target);
  const auto on_report = [this, &running](const Report& report) { running.stays = !on_report_(running.entry, report); };
  switch (job.kind) {
    case Kind::backfill:
    case Kind::reconcile: running.task = make_reconcile(context_, std::move(job)); break;
    case Kind::fan_out: running.task = make_fan_out(context_, std::move(job)); break;
    case Kind::cascade: running.task = make_cascade(context_, std::move(job)); break;
    case Kind::reindex:
    case Kind::verify: running.task = make_verify(context_, std::move(job), on_report); break;
  }
}

void Worker::estimate(Running& running) {
  const Job& job = running.task->job();
  if (running.entry.rows_expected != 0 || job.tables.empty() || job.kind == Kind::cascade) return;
  uint64_t rows = 1;
  for (const TableName& table : job.tables) rows += context_.reader.database().estimate_rows(table);
  // A sweep goes over about as many documents again.
  running.entry.rows_expected = job.sweep ? 2 * rows : rows;
}

Step Worker::step(Running& running) {
  JobQueue& board = context_.books.board;
  if (!board.find(running.entry.id)) {
    health_.clear(running.name);
    return Step::done;
  }
  if (!context_.output.has_room_for_jobs()) {
    if (Clock::now() - running.stepped < kLongestBetweenSteps) return Step::waiting;
    context_.output.wait_for_room(context_.stop);
  }
  const Job& job = running.task->job();
  const auto began = running.stepped = Clock::now();
  const uint64_t rows_before = job.rows_done;
  Step result = Step::waiting;
  attempt(running.name, running.retry, [&] {
    // Estimates cost a query for each table, which a short job is not worth.
    if (began - running.began > 500ms) estimate(running);
    result = running.task->step();
  });

  if (result == Step::done) {
    if (!running.stays) board.finish(running.entry.id, context_.output.submitted());
    if (const auto summary = running.task->summary(); !summary.empty()) {
      log::info("{}: done in {:.1f} s, {}", running.name, in_seconds(Clock::now() - running.began), summary);
    }
  } else if (result == Step::more) {
    board.advance(running.entry.id, job, context_.output.submitted(), running.entry.rows_expected);
    if (const uint64_t limit = context_.source.max_rows_per_second; limit != 0 && job.rows_done > rows_before) {
      running.retry.not_before = began + std::chrono::microseconds{(job.rows_done - rows_before) * 1'000'000 / limit};
    }
    if (began - running.logged > kLogProgressEvery) {
      running.logged = began;
      if (const auto entry = board.find(running.entry.id)) log::info("{}", describe(*entry));
    }
  }
  return result;
}

}  // namespace tailrace
