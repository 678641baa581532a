#include "lib/engine/jobs/job_runner.hpp"

#include "lib/base/log.hpp"
#include "lib/base/progress.hpp"
#include "lib/engine/jobs/attempt.hpp"

namespace tailrace {
namespace {

using Kind = Job::Kind;
using Step = Task::Step;

constexpr auto kLogProgressEvery = 10s;
constexpr auto kRetryTablesEvery = 1min;
// Jobs leave the rest of the sink's buffers to changes.
constexpr double kFullestForJobs = 0.5;
// A job takes a step this often even if the stream keeps the sink full.
constexpr auto kLongestBetweenSteps = 1s;

// An audit would report the documents that this job is about to mend.
bool holds_up_audit(const JobQueue::Entry& entry) {
  return entry.job.kind == Kind::backfill || (entry.job.kind == Kind::verify && entry.job.repairs);
}

}  // namespace

std::string describe(const JobQueue::Entry& entry) {
  const Job& job = entry.job;
  const auto name = fmt::format("{} of {}", name_of(job.kind), job.target);
  if (!job.failure.empty()) return fmt::format("{}: {}", name, job.failure);
  if (awaits_swap(job)) return name + ": ready for --swap";
  if (!entry.begun || job.rows_done == 0) return name + ": waiting";
  return fmt::format("{}: {} rows, {}", name, with_commas(job.rows_done),
                     describe_progress(static_cast<double>(job.rows_done), static_cast<double>(entry.rows_expected),
                                       entry.rows_per_second, "rows"));
}

JobRunner::~JobRunner() {
  for (const Running& running : running_) health_.clear(running.name);
  jobs_.release_all(group_);
}

bool JobRunner::step_all() {
  for (JobQueue::Entry& entry : jobs_.begin_due(group_, Clock::now())) begin(std::move(entry));
  if (group_ == JobQueue::Group::passes) retry_unreadable_tables();
  // The job that has waited longest gets the first turn, because its step may use up the sink's room.
  running_.sort([](const Running& one, const Running& other) { return one.stepped < other.stepped; });
  bool stepped = false;
  for (auto running = running_.begin(); running != running_.end();) {
    const Step result = step(*running);
    if (result == Step::done) health_.clear(running->name);
    running = result == Step::done ? running_.erase(running) : std::next(running);
    stepped |= result != Step::waiting;
  }
  return stepped;
}

void JobRunner::begin(JobQueue::Entry entry) {
  Running& running = running_.emplace_back(Running{std::move(entry)});
  const Job& job = running.entry.job;
  running.name = fmt::format("{} of {}", name_of(job.kind), job.target);
  const Assignment assignment{context_, job, spare_readers_};
  const auto on_report = [this, &running](const Report& report) {
    running.stays_queued = !on_report_(running.entry, report);
  };
  switch (job.kind) {
    case Kind::backfill:
    case Kind::reconcile: running.task = make_reconcile(assignment); break;
    case Kind::fan_out: running.task = make_fan_out(assignment); break;
    case Kind::cascade: running.task = make_cascade(assignment); break;
    case Kind::resync: running.task = make_resync(assignment, on_report); break;
    case Kind::audit: running.task = make_audit(assignment, on_report); break;
    case Kind::reindex:
    case Kind::verify: running.task = make_verify(assignment, on_report); break;
  }
}

bool JobRunner::may_step(Running& running) {
  const Job& job = running.entry.job;
  // Only one audit runs at a time, so one that would wait for long gives way.
  if (context_.backlogs.is_parked(job.target) ||
      (is_audit(job) && (context_.backlogs.owes(job.target) || jobs_.any_of(job.target, holds_up_audit)))) {
    jobs_.set_stalled(running.entry.id, true);
    running.task->dismiss_readers();
    return false;
  }
  if (Clock::now() < running.not_before) return false;
  const Sink::Load load = context_.sink.load();
  if (load.fill < kFullestForJobs) return true;
  const bool adds_to_queue = load.has_waiting_jobs && group_ == JobQueue::Group::passes;
  if (adds_to_queue || Clock::now() - running.stepped < kLongestBetweenSteps) return false;
  context_.sink.wait_for_room(context_.stop);
  return true;
}

Step JobRunner::step(Running& running) {
  if (!jobs_.is_begun(running.entry.id)) return Step::done;  // It was cancelled, or has failed.
  if (!may_step(running)) return Step::waiting;

  running.stepped = Clock::now();
  Step result = Step::waiting;
  const auto take_step = [&] {
    // An estimate costs a query for each table, so a short job goes without one.
    if (running.stepped - running.began > 500ms) estimate(running);
    result = running.task->step();
  };
  if (!attempt(take_step, [&](const std::exception& error) { report_failure(running, error); })) return result;
  running.backoff.reset();
  running.is_failing = false;
  health_.clear(running.name);
  jobs_.set_stalled(running.entry.id, false);

  if (result == Step::more) record_progress(running);
  if (result != Step::done) return result;
  if (!running.stays_queued) jobs_.finish(running.entry.id, context_.sink.submitted());
  if (const auto summary = running.task->summary(); !summary.empty())
    log::info("{}: done in {:.1f} s, {}", running.name, in_seconds(Clock::now() - running.began), summary);
  return result;
}

// If both servers still answer, the fault lies with this job's target, and other jobs take its place.
void JobRunner::report_failure(Running& running, const std::exception& error) {
  const auto took = Clock::now() - running.stepped;
  context_.reader.reset(took);
  running.task->dismiss_readers();
  const auto ask_servers = [&] {
    context_.writer.await_stream();
    context_.indices.identify();
  };
  const bool is_its_own = attempt(ask_servers, [&](const std::exception&) { context_.reader.reset(); });
  // No change waits for an audit, so its failure is no trouble, which would make the service unready.
  if (!is_audit(running.entry.job)) {
    health_.fail(running.name, error, is_its_own ? running.entry.job.target : "");
  } else if (!std::exchange(running.is_failing, true)) {
    health_.note(running.name, fmt::format("{}; it keeps trying", error.what()));
  }
  jobs_.set_stalled(running.entry.id, is_its_own);
  running.not_before = Clock::now() + pause_after_failure(running.backoff, is_its_own ? took : Clock::duration{});
}

void JobRunner::record_progress(Running& running) {
  const Job& job = running.task->job();
  const uint64_t rows_before = std::exchange(running.rows_recorded, job.rows_done);
  jobs_.advance(running.entry.id, job, context_.sink.submitted(), running.entry.rows_expected);
  if (const uint64_t limit = running.task->rows_per_second(); limit != 0 && job.rows_done > rows_before)
    running.not_before = running.stepped + std::chrono::microseconds{(job.rows_done - rows_before) * 1'000'000 / limit};
  if (running.stepped - running.logged <= kLogProgressEvery) return;
  running.logged = running.stepped;
  if (const auto entry = jobs_.find(running.entry.id)) log::info("{}", describe(*entry));
}

void JobRunner::estimate(Running& running) {
  const Job& job = running.task->job();
  if (running.entry.rows_expected != 0 || job.tables.empty() || job.kind == Kind::cascade || job.kind == Kind::resync)
    return;
  uint64_t rows = 1;
  for (const TableName& table : job.tables) rows += context_.reader.database().estimate_rows(table);
  // A sweep examines about as many documents as there are rows.
  running.entry.rows_expected = job.sweep ? 2 * rows : rows;
}

// A grant or a table may be restored without any event in the source's stream.
void JobRunner::retry_unreadable_tables() {
  if (Clock::now() - tables_retried_ < kRetryTablesEvery) return;
  tables_retried_ = Clock::now();
  for (const auto& index : context_.registry.all()) {
    for (const auto& table : index.second.tables) {
      if (table.second.problem.empty() || jobs_.will_write(index.first)) continue;
      context_.reader.reset();
      try {
        context_.reader.plans(index.first, table.first);
        context_.repairs.queue(
            reconcile_job(index.first, table.first, true, table.first.text() + " can be read again"));
      } catch (const SetupError&) {
      } catch (const Outage&) {
        context_.reader.reset();
        return;
      }
    }
  }
}

}  // namespace tailrace
