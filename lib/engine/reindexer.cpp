#include "lib/engine/reindexer.hpp"

#include "lib/base/log.hpp"
#include "lib/engine/indices/alias_swap.hpp"
#include "lib/engine/jobs/delete_guard.hpp"
#include "lib/engine/routing/rule_needs.hpp"
#include "lib/source/survey.hpp"

namespace tailrace {
namespace {

// A generation that is parked for this long fails its reindex.
constexpr auto kLongestParked = 20s;

constexpr auto kLongestSwap = 10s;

const std::string kHasDeadLetters = "it refused documents, which `tailrace dead-letters list` shows";

}  // namespace

Reindexer::Reindexer(Parts parts) : parts_{std::move(parts)} {
  for (const JobQueue::Entry& entry : parts_.jobs.entries(Job::Kind::reindex)) {
    if (!entry.job.failure.empty()) parts_.backlogs.suspend(entry.job.target);
  }
}

std::optional<JobQueue::Entry> Reindexer::find(const std::string& alias) const {
  for (JobQueue::Entry& entry : parts_.jobs.entries(Job::Kind::reindex)) {
    if (alias_of(entry.job.target) == alias) return std::move(entry);
  }
  return std::nullopt;
}

// The sink does not show the live generation of a family with no member yet, nor an index that is about to be made
// again.
std::string Reindexer::next_generation(IndexClient& client, const std::string& alias,
                                       const std::stop_token& stop) const {
  const IndexState state = parts_.registry.of(alias);
  const std::string next = client.next_generation(alias, stop);
  return std::max(next, generation_name(alias, generation_number(alias, state.concrete) + 1));
}

std::string Reindexer::previous_generation(IndexClient& client, const std::string& alias,
                                           const std::stop_token& stop) const {
  const IndexState state = parts_.registry.of(alias);
  const auto exists = [&](const std::string& name) { return client.find(name, stop).has_value(); };
  if (generation_number(alias, state.previous) > 0 && state.previous != state.concrete && exists(state.previous))
    return state.previous;
  for (unsigned number = generation_number(alias, state.concrete); number > 1; --number) {
    if (auto name = generation_name(alias, number - 1); exists(name)) return name;
  }
  throw SetupError{fmt::format("the sink has no earlier generation of {}", alias),
                   fmt::format("restore the earlier config, and run `tailrace reindex {}`", alias)};
}

std::future<void> Reindexer::begin(Job job, Config config, const std::stop_token& stop) {
  if (config.source.timezone != parts_.config.source.timezone)
    throw SetupError{"source.timezone has changed, and the running service has the old one",
                     "run `tailrace reload` first"};
  const auto client = parts_.sink.connect();
  const std::string alias = job.target;
  job.target = job.rolls_back ? previous_generation(*client, alias, stop) : next_generation(*client, alias, stop);
  const Config& kept = parts_.layout.keep(std::move(config));
  Layout planned = parts_.layout.get();
  planned.build(job.target, kept);
  // Only the generation of a family is an alias.
  if (job.rolls_back &&
      client->find(job.target, stop).value_or(IndexInfo{}).aliased != is_family(planned.rules_of(job.target))) {
    throw SetupError{fmt::format("one of {} and the rule is a family, and the other a single index", job.target),
                     "restore the rule that it was built with"};
  }
  AliasSwap{*client, job.target, planned.rules_of(job.target), stop}.require_replaceable(
      parts_.registry.of(alias).writer, job.forced);
  create_generation(planned, job.target, stop);
  return parts_.layout.request([this, &kept, job](Layout& layout, const std::stop_token&) {
    layout.build(job.target, kept);
    parts_.jobs.add(job);
  });
}

// A mistake in the new rules or the mapping must show here, while the stream still runs with the old rules.
void Reindexer::create_generation(const Layout& planned, const std::string& generation, const std::stop_token& stop) {
  const RuleNeeds needs{planned};
  const auto database = parts_.connect(stop);
  const Catalog tables = survey(needs, *database, false);
  require_named_tables(needs, tables, parts_.registry.tables(), *database);
  std::list<RoutePlan> plans;
  std::vector<const RoutePlan*> pointers;
  for (const auto& [name, table] : tables) {
    for (const Route& route : planned.routes_from(name, generation))
      pointers.push_back(&plans.emplace_back(route, finder_of(tables), planned.timezone(), Binding::strict));
  }
  const std::string alias = alias_of(generation);
  if (plans.empty()) throw SetupError{fmt::format("no rule of the config writes to {}", alias), "check the name"};

  // The writer keeps its name across generations.
  const std::string writer = parts_.registry.of(alias).writer;
  parts_.registry.update(generation, [&](IndexState& state) { state.writer = writer; });
  try {
    parts_.indices.create_generation(planned, pointers, stop);
  } catch (...) {
    forget(generation, "");
    throw;
  }
}

void Reindexer::resume(const JobQueue::Entry& entry, bool force, bool holds_swap) {
  const std::string& generation = entry.job.target;

  if (!entry.job.failure.empty()) {
    // The reconcile takes no step while the generation is suspended, so it covers every change that was dropped.
    parts_.jobs.add(parts_.repairs.whole_reconcile(generation, "its reindex had failed"));
    parts_.backlogs.forget(generation);
  }
  parts_.jobs.take_up_again(entry.id, [&](Job& job) {
    job.forced |= force;
    job.holds_swap = holds_swap;
  });
}

std::future<void> Reindexer::abort(const Job& job) {
  parts_.backlogs.suspend(job.target);
  return parts_.layout.request([this, job](Layout& layout, const std::stop_token& stop) {
    forget(job.target, "");
    layout.abandon(job.target);
    if (job.rolls_back) return;
    const auto client = parts_.sink.connect();
    const auto indices = client->behind(job.target, stop).value_or(std::vector<IndexInfo>{});
    for (const IndexInfo& index : indices) {
      // A crash may have come between the swap and the checkpoint.
      if (!index.aliases.contains(alias_of(job.target))) client->remove(index.concrete, stop);
    }
  });
}

void Reindexer::conclude(const JobQueue::Entry& entry, const Report& report, const std::stop_token& stop) {
  if (!report.is_clean() && !has_dead_letters(entry.job.target)) {
    const auto& problems = report.problems;
    return fail(entry, problems.empty() ? "it differs from the tables, with " + report.counts() : *problems.begin());
  }
  if (entry.job.holds_swap) return hold_swap(entry, stop);
  parts_.layout.request([this, entry](Layout& layout, const std::stop_token& done) {
    try {
      swap_in(entry, layout, done);
    } catch (const Stopped&) {
    } catch (const std::exception& error) {
      fail(entry, error.what());
    }
  });
}

// The generation is made searchable, so that the operator can try it.
void Reindexer::hold_swap(const JobQueue::Entry& entry, const std::stop_token& stop) {
  const std::string& generation = entry.job.target;
  if (has_dead_letters(generation)) return fail(entry, kHasDeadLetters);
  const auto client = parts_.sink.connect();
  if (const auto index = parts_.registry.of(generation).members ? std::nullopt : client->find(generation, stop))
    client->turn_refreshes_on(*index, stop);
  parts_.jobs.set_aside(entry.id, [](Job& job) { job.verified = true; });
  log::info("{} is verified, and is kept in step until `tailrace reindex {} --swap` or --abort", generation,
            alias_of(generation));
}

void Reindexer::swap_in(const JobQueue::Entry& entry, Layout& layout, const std::stop_token& stop) {
  const std::string& generation = entry.job.target;
  const std::string alias = alias_of(generation);
  // If the generation has fallen behind since it was verified, the job runs again when the reader restarts.
  if (!parts_.jobs.find(entry.id) || parts_.backlogs.owes(generation)) return;
  if (has_dead_letters(generation)) return fail(entry, kHasDeadLetters);
  // No index gets changes during the swap, so it is not retried for long.
  const std::string old =
      Health{kLongestSwap}.persist("reindex of " + alias, stop, [&] { return promote(entry, layout, stop); });

  const bool has_audit = parts_.jobs.has_audit(alias);
  const int64_t audit_period_began_at = parts_.registry.of(alias).audit_period_began_at;
  forget(alias, generation);
  if (has_audit) parts_.jobs.add(audit_job(alias));
  // Not by its id, since a command may have taken the job up again meanwhile.
  parts_.jobs.cancel_all(generation, [](const Job& job) { return job.kind == Job::Kind::reindex; });
  parts_.jobs.retarget(generation, alias);
  IndexState state = parts_.registry.of(generation);
  // If a rollback is run twice, the second must not undo the first.
  state.previous = entry.job.rolls_back ? "" : old;
  state.audit_period_began_at = audit_period_began_at;
  parts_.registry.update(alias, [&](IndexState& kept) { kept = std::move(state); });
  parts_.registry.erase(generation);
  parts_.indices.forget(generation);
  layout.promote(generation);
  log::info("{} now stands for {}{}", alias, generation,
            old.empty() ? "" : fmt::format("; {} is kept until you delete it", old));
}

// Returns the generation that was live before, if it is still there.
std::string Reindexer::promote(const JobQueue::Entry& entry, const Layout& layout, const std::stop_token& stop) {
  const std::string& generation = entry.job.target;
  const std::string alias = alias_of(generation);
  const auto client = parts_.sink.connect();
  AliasSwap swap{*client, generation, layout.rules_of(generation), stop};
  swap.require_replaceable(parts_.registry.of(alias).writer, entry.job.forced);
  if (!swap.is_intact(parts_.registry.of(generation))) {
    throw SetupError{fmt::format("{} was deleted or replaced while it was filled", generation),
                     fmt::format("run `tailrace reindex {} --abort`, and start again", alias)};
  }

  if (!entry.job.forced) {
    const uint64_t before = swap.count_outgoing();
    const uint64_t after = swap.count_incoming();
    if (const auto excess = excess_of_deletes(layout.rules_of(generation), before - std::min(before, after), before)) {
      throw SetupError{fmt::format("the swap is held, as {} would lose {}", alias, *excess),
                       "if that is meant, give --force"};
    }
  }
  return swap.perform();
}

void Reindexer::fail_stuck() {
  for (const Health::Trouble& trouble : parts_.health.troubles()) {
    const bool has_lasted = std::chrono::system_clock::now() - trouble.since > kLongestParked;
    if (trouble.index.empty() || !(trouble.refusal || has_lasted)) continue;
    const auto entry = find(alias_of(trouble.index));
    if (entry && entry->job.target == trouble.index && entry->job.failure.empty()) fail(*entry, trouble.message);
  }
}

bool Reindexer::has_dead_letters(const std::string& target) const {
  const auto letters = parts_.sink.dead_letters();
  return !dead_letters_of(letters, target).empty();
}

// The generation gets no more writes, so that its failure does not slow down the live indices.
void Reindexer::fail(const JobQueue::Entry& entry, const std::string& why) {
  const std::string alias = alias_of(entry.job.target);
  const auto failure = fmt::format(
      "{0} was not swapped in: {1}. Mend that and run `tailrace reindex {2}{3}` again, or drop it with "
      "`tailrace reindex {2} --abort`",
      entry.job.target, why, alias,
      entry.job.rolls_back   ? " --rollback"
      : entry.job.holds_swap ? " --no-swap"
                             : "");
  parts_.health.note(alias, failure);
  parts_.backlogs.suspend(entry.job.target);
  parts_.jobs.cancel_all(entry.job.target, writes);
  parts_.jobs.set_aside(entry.id, [&](Job& job) {
    job.failure = failure;
    job.verified = false;
  });
}

// Drops all state and pending work of an index that gets no more writes: the old index, or an abandoned generation.
void Reindexer::forget(const std::string& target, const std::string& successor) {
  parts_.indices.forget(target);
  parts_.jobs.cancel_all(target, is_stored);
  parts_.dirty.retarget(successor, target);
  parts_.backlogs.forget(target);
  parts_.sink.drop_dead_letters(target, std::nullopt);
  parts_.registry.erase(target);
}

}  // namespace tailrace
