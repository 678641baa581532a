#include "lib/engine/commands.hpp"

#include "lib/base/nearest.hpp"
#include "lib/engine/jobs/job_runner.hpp"

namespace tailrace {
namespace {

constexpr auto kProgressEvery = 200ms;
const std::string kAskedFor = "it was asked for";

// Thrown when a command stops waiting for one index, because that index keeps failing or is paused.
struct IndexGivenUp {
  std::exception_ptr error;
  std::string message;
};

}  // namespace

// The jobs that report to one command. They are cancelled when it ends, unless that is because the engine stops: then a
// job that is stored goes on in the next run.
class Commands::ReportingJobs {
 public:
  ReportingJobs(Commands& commands, const Call& call) : commands_{commands}, stop_{call.stop} {}
  ReportingJobs(const ReportingJobs&) = delete;
  ~ReportingJobs() {
    for (const auto& [target, id] : ids) {
      const auto entry = commands_.parts_.jobs.find(id);
      if (entry && !(stop_.stop_requested() && is_stored(entry->job))) commands_.parts_.jobs.cancel(id);
      take(id);
    }
  }

  Report take(JobQueue::Id id) {
    const std::scoped_lock lock{commands_.reports_mutex_};
    auto node = commands_.reports_.extract(id);
    return node ? std::move(node.mapped()) : Report{.problems = {"the job was cancelled"}};
  }

  std::map<std::string, JobQueue::Id> ids;

 private:
  Commands& commands_;
  const std::stop_token stop_;
};

void Commands::take_report(JobQueue::Id id, const Report& report) {
  const std::scoped_lock lock{reports_mutex_};
  reports_[id] = report;
}

void Commands::require_unpaused(const std::string& target) const {
  if (parts_.backlogs.is_paused(target)) throw SetupError{target + " is paused", "run `tailrace resume` first"};
}

// Throws IndexGivenUp if `target` keeps failing. Failures of other indices are ignored.
void Commands::wait_until(const Call& call, const std::function<bool()>& holds, const std::string& target) const {
  Clock::time_point next_progress;
  const auto is_over = [&] {
    if (holds()) return true;
    try {
      if (!target.empty()) require_unpaused(target);
    } catch (const SetupError& pause) {
      throw IndexGivenUp{std::current_exception(), pause.what()};
    }
    for (const Health::Trouble& trouble : parts_.health.troubles()) {
      if (!trouble.index.empty() && trouble.index != target) continue;
      try {
        give_up_if_lasting(trouble, parts_.patience, call.began);
      } catch (const std::exception& error) {
        if (trouble.index.empty()) throw;
        throw IndexGivenUp{std::current_exception(), error.what()};
      }
    }
    if (Clock::now() >= next_progress) {
      next_progress = Clock::now() + kProgressEvery;
      report_progress(call);
    }
    return false;
  };
  parts_.jobs.endings().poll_until(is_over, call.stop);
}

void Commands::wait_for(const Call& call, std::future<void> future) const {
  wait_until(call, [&] { return future.wait_for(0s) == std::future_status::ready; });
  future.get();
}

void Commands::report_progress(const Call& call) const {
  for (const JobQueue::Entry& entry : parts_.jobs.entries()) {
    if (is_audit(entry.job)) continue;
    if (!entry.begun || entry.job.rows_done == 0 || !entry.job.target.starts_with(call.index)) continue;
    const auto expected = static_cast<double>(entry.rows_expected);
    return call.progress(describe(entry), expected == 0 ? -1 : static_cast<double>(entry.job.rows_done) / expected);
  }
  call.progress("waiting for the index to catch up", -1);
}

void Commands::open(const Call& call) {
  wait_until(call, parts_.is_open);
  if (!call.alone) parts_.jobs.work_only_on({});
}

std::vector<std::string> Commands::targets(const Call& call) const {
  const Layout layout = parts_.layout.get();
  std::vector<std::string> names;
  for (const auto& [target, state] : parts_.registry.all()) {
    if (!layout.is_generation(target) && !state.tables.empty()) names.push_back(target);
  }
  if (call.index.empty()) return names;
  if (std::ranges::count(names, call.index) > 0) return {call.index};
  for (const auto& [target, state] : parts_.registry.all()) {
    if (state.members && state.members->contains(call.index))
      throw SetupError{fmt::format("{} is a member of a family", call.index), "name the family: " + target};
  }
  const auto guess = did_you_mean(call.index, names);
  throw SetupError{fmt::format("no rule writes to the index {}", call.index),
                   guess.empty() ? "check the name, and run `tailrace reload` if the rule is new" : guess};
}

// What is mended in an index has to be mended in its next generation too, or the swap would undo it.
std::optional<std::string> Commands::generation_beside(const std::string& alias) const {
  const auto entry = parts_.reindexer.find(alias);
  return entry && entry->job.failure.empty() ? std::optional{entry->job.target} : std::nullopt;
}

std::map<std::string, Report> Commands::verify(const Call& call, bool repair, bool force) {
  open(call);
  ReportingJobs jobs{*this, call};
  for (const std::string& target : targets(call)) {
    jobs.ids[target] = parts_.jobs.add(
        {.kind = Job::Kind::verify, .target = target, .reason = kAskedFor, .forced = force, .repairs = repair});
  }
  if (jobs.ids.empty()) {
    throw SetupError{"there is nothing to compare, as no rule matches a table with a key that this user can see",
                     "correct the database or the rules, or GRANT SELECT on the tables"};
  }

  std::map<std::string, Report> reports;
  std::exception_ptr first_error;
  size_t compared = 0;
  for (const auto& job : jobs.ids) {
    try {
      wait_until(
          call, [&] { return !parts_.jobs.find(job.second); }, job.first);
      reports[job.first] = jobs.take(job.second);
      if (const auto generation =
              repair && !reports[job.first].is_clean() ? generation_beside(job.first) : std::nullopt)
        parts_.jobs.add(parts_.repairs.whole_reconcile(*generation, job.first + " was repaired"));
      ++compared;
    } catch (const IndexGivenUp& failure) {
      if (!first_error) first_error = failure.error;
      reports[job.first] = {.problems = {"it was not compared: " + failure.message}, .is_complete = false};
    }
  }
  if (compared == 0) std::rethrow_exception(first_error);
  wait_for(call, parts_.checkpointer.flush());
  return reports;
}

void Commands::backfill(const Call& call) {
  open(call);
  const auto names = targets(call);
  for (const std::string& target : names) require_unpaused(target);
  for (const std::string& target : names) {
    if (const auto generation = generation_beside(target))
      parts_.jobs.add(parts_.repairs.whole_reconcile(*generation, target + " was backfilled"));
    // If a backfill is queued already, from an interrupted run or a first start, wait for it and add no other.
    auto tables = parts_.registry.tables_of(target);
    std::erase_if(tables, [&](const TableName& table) {
      return parts_.jobs.any_of(target, [&](const JobQueue::Entry& entry) {
        return entry.job.kind == Job::Kind::backfill && (call.alone || std::ranges::count(entry.job.tables, table) > 0);
      });
    });
    const bool has_index = !parts_.registry.of(target).uuid.empty();
    if (!tables.empty()) parts_.repairs.queue({Job::Kind::backfill, target, kAskedFor, std::move(tables), has_index});
  }

  const JobQueue::Id last = parts_.jobs.last_id();
  std::exception_ptr first_error;
  for (const std::string& target : names) {
    Drain drain;
    const auto is_filled = [&] {
      return !parts_.jobs.will_write(target, last) && drain.done(parts_.output, target) &&
             !parts_.backlogs.owes(target);
    };
    try {
      wait_until(call, is_filled, target);
    } catch (const IndexGivenUp& failure) {
      if (!first_error) first_error = failure.error;
    }
  }
  wait_for(call, parts_.checkpointer.flush());
  if (first_error) std::rethrow_exception(first_error);
}

void Commands::retry_dead_letters(const Call& call) {
  open(call);
  DirtyKeys keys;
  for (const auto& [key, letter] : parts_.sink.dead_letters())
    keys.rechecks[key.target].insert({key.id, letter.routing, key.member});
  parts_.dirty.push(std::move(keys));
  const uint64_t number = parts_.dirty.pushed();
  wait_until(call, [&] { return parts_.dirty.settle(parts_.sink.delivered()) >= number; });
  wait_for(call, parts_.checkpointer.flush());
}

Report Commands::resync(const Call& call, const std::vector<std::string>& ids, const std::string& where) try {
  open(call);
  targets(call);
  require_unpaused(call.index);
  Job job{.kind = Job::Kind::resync, .target = call.index, .reason = kAskedFor, .where = where};
  for (const std::string& id : ids) job.values.insert({id});
  if (ids.empty()) job.tables = parts_.registry.tables_of(call.index);
  ReportingJobs jobs{*this, call};
  const JobQueue::Id id = jobs.ids[call.index] = parts_.jobs.add(job);
  const auto generation = generation_beside(call.index);
  if (generation) {
    job.target = *generation;
    if (ids.empty()) job.tables = parts_.registry.tables_of(job.target);
    parts_.jobs.add(std::move(job));
  }
  wait_until(
      call, [&] { return !parts_.jobs.find(id) && !parts_.backlogs.owes(call.index); }, call.index);
  Report report = jobs.take(id);
  wait_for(call, parts_.checkpointer.flush());
  if (report.problems.empty()) return report;
  if (where.empty()) throw std::runtime_error{*report.problems.begin()};
  throw SetupError{"--where cannot be run: " + *report.problems.begin(),
                   "write it as the condition of a SELECT from the rule's table"};
} catch (const IndexGivenUp& failure) {
  std::rethrow_exception(failure.error);
}

void Commands::set_paused(const Call& call, bool paused) {
  open(call);
  const IndexStates known = parts_.registry.all();
  {
    const std::scoped_lock lock{pause_mutex_};
    const Pauses before = parts_.backlogs.pauses();
    if (paused || !before.contains(call.index)) targets(call);
    parts_.backlogs.set_pauses(with_pause(before, call.index, paused, known), known);
  }
  wait_for(call, parts_.checkpointer.flush());
  if (!paused) return;
  const Ticket last = parts_.output.submitted();
  try {
    wait_until(call, [&] { return parts_.sink.delivered() >= last; });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{
        fmt::format("the pause is in force, but earlier writes are still to be delivered: {}", error.what())};
  }
}

void Commands::go_on_with(const JobQueue::Entry& reindex, bool force, Reindexing extent) const {
  const Job& job = reindex.job;
  const std::string alias = alias_of(job.target);
  if (job.rolls_back != (extent == Reindexing::rollback) || (job.holds_swap && extent == Reindexing::whole)) {
    const char* option = job.rolls_back ? " --rollback" : job.holds_swap ? " --swap" : "";
    throw SetupError{fmt::format("another reindex of {}, into {}, is not finished", alias, job.target),
                     fmt::format("finish it with `tailrace reindex {}{}`, or drop it with --abort", alias, option)};
  }
  const bool holds_swap = extent == Reindexing::no_swap;
  if (!job.failure.empty() || (force && !job.forced) || holds_swap != job.holds_swap)
    parts_.reindexer.resume(reindex, force, holds_swap);
}

std::unique_lock<std::mutex> Commands::lock_reindexing(const Call& call) {
  open(call);
  std::unique_lock lock{reindex_mutex_, std::defer_lock};
  wait_until(call, [&] { return lock.try_lock(); });
  return lock;
}

std::optional<std::string> Commands::reindex(const Call& call, const std::function<Config()>& load, bool force,
                                             Reindexing extent) {
  auto lock = lock_reindexing(call);
  require_unpaused(call.index);
  if (const auto earlier = parts_.reindexer.find(call.index)) {
    go_on_with(*earlier, force, extent);
  } else {
    targets(call);
    if (extent == Reindexing::swap) {
      throw SetupError{fmt::format("no generation of {} waits for its swap", call.index),
                       fmt::format("build one with `tailrace reindex {} --no-swap`", call.index)};
    }
    const Job job{.kind = Job::Kind::reindex,
                  .target = call.index,
                  .reason = extent == Reindexing::rollback ? "a rollback was asked for" : kAskedFor,
                  .forced = force,
                  .holds_swap = extent == Reindexing::no_swap,
                  .rolls_back = extent == Reindexing::rollback};
    wait_for(call, parts_.reindexer.begin(job, load(), call.stop));
  }
  auto entry = parts_.reindexer.find(call.index);
  lock.unlock();

  const std::string generation = entry ? entry->job.target : "";
  wait_until(call, [&] {
    require_unpaused(call.index);
    entry = parts_.reindexer.find(call.index);
    return !entry || entry->job.target != generation || !entry->job.failure.empty() || awaits_swap(entry->job);
  });
  wait_for(call, parts_.checkpointer.flush());
  if (entry && entry->job.target == generation)
    return awaits_swap(entry->job) ? std::nullopt : std::optional{entry->job.failure};
  if (!generation.empty() && parts_.registry.of(call.index).concrete != generation)
    throw std::runtime_error{"the reindex was aborted"};
  return std::nullopt;
}

void Commands::abort_reindex(const Call& call) {
  const auto lock = lock_reindexing(call);
  const auto entry = parts_.reindexer.find(call.index);
  if (!entry) throw SetupError{fmt::format("no reindex of {} is under way", call.index), "there is nothing to abort"};
  wait_for(call, parts_.reindexer.abort(entry->job));
  wait_for(call, parts_.checkpointer.flush());
}

}  // namespace tailrace
