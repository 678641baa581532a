#include "lib/engine/reindexer.hpp"

#include "lib/base/log.hpp"
#include "lib/engine/jobs/delete_guard.hpp"
#include "lib/engine/routing/rule_needs.hpp"
#include "lib/source/survey.hpp"

namespace tailrace {
namespace {

// A generation that is parked for this long fails its reindex.
constexpr auto kLongestParked = 20s;

constexpr auto kLongestSwap = 10s;

uint64_t count_old(IndexClient& client, const std::string& alias, const std::stop_token& stop) try {
  return client.count(alias, nullptr, stop).value_or(0);
} catch (const Outage& outage) {
  throw Outage{
      fmt::format("{}, so it is not known what the swap would lose; --force swaps all the same", outage.what())};
}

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

void Reindexer::require_replaceable(const std::optional<IndexInfo>& index, const std::string& alias, bool force) const {
  if (!index || (force && !index->is_data_stream)) return;
  if (auto unfit = unfit_for_writing(alias, *index)) throw std::move(*unfit);
  if (!index->aliased) {
    throw SetupError{fmt::format("{} is a plain index, and the swap removes it to put an alias in its place", alias),
                     "give --force to allow that"};
  }
  if (Ownership{index, parts_.registry.of(alias).writer}.is_shared()) {
    throw SetupError{
        fmt::format("other states write to {} too, and the new generation would lack their documents", alias),
        "give --force, and they fill it again once the alias has moved"};
  }
}

std::future<void> Reindexer::begin(const std::string& alias, Config config, bool force, const std::stop_token& stop) {
  const auto client = parts_.sink.connect();
  require_replaceable(client->find(alias, stop), alias, force);
  if (config.source.timezone != parts_.config.source.timezone)
    throw SetupError{"source.timezone has changed, and the running service has the old one", "restart it first"};

  const std::string generation = client->next_generation(alias, stop);
  const Config& kept = parts_.layout.keep(std::move(config));
  Layout planned = parts_.layout.get();
  planned.build(generation, kept);
  create_generation(planned, generation, stop);
  return parts_.layout.request([this, &kept, generation, force](Layout& layout, const std::stop_token&) {
    layout.build(generation, kept);
    parts_.jobs.add({.kind = Job::Kind::reindex, .target = generation, .reason = "it was asked for", .forced = force});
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

void Reindexer::resume(const JobQueue::Entry& entry, bool force) {
  const std::string& generation = entry.job.target;

  if (!entry.job.failure.empty()) {
    // The reconcile takes no step while the generation is suspended, so it covers every change that was dropped.
    parts_.jobs.add(parts_.repairs.whole_reconcile(generation, "its reindex had failed"));
    parts_.backlogs.forget(generation);
  }
  parts_.jobs.take_up_again(entry.id, force);
}

std::future<void> Reindexer::abort(const std::string& generation) {
  parts_.backlogs.suspend(generation);
  return parts_.layout.request([this, generation](Layout& layout, const std::stop_token& stop) {
    forget(generation, "");
    layout.abandon(generation);
    const auto client = parts_.sink.connect();
    // A crash may have come between the swap and the checkpoint.
    const auto live = client->find(alias_of(generation), stop);
    if (!live || live->concrete != generation) client->remove(generation, stop);
  });
}

void Reindexer::conclude(const JobQueue::Entry& entry, const Report& report) {
  if (!report.is_clean() && !has_dead_letters(entry.job.target)) {
    const auto& problems = report.problems;
    return fail(entry, problems.empty() ? "it differs from the tables, with " + report.counts() : *problems.begin());
  }
  parts_.layout.request([this, entry](Layout& layout, const std::stop_token& stop) {
    try {
      swap_in(entry, layout, stop);
    } catch (const Stopped&) {
    } catch (const std::exception& error) {
      fail(entry, error.what());
    }
  });
}

void Reindexer::swap_in(const JobQueue::Entry& entry, Layout& layout, const std::stop_token& stop) {
  const std::string& generation = entry.job.target;
  const std::string alias = alias_of(generation);
  // If the generation has fallen behind since it was verified, the job runs again when the reader restarts.
  if (!parts_.jobs.find(entry.id) || parts_.backlogs.owes(generation)) return;
  if (has_dead_letters(generation))
    return fail(entry, "it refused documents, which `tailrace dead-letters list` shows");
  // No index gets changes during the swap, so it is not retried for long.
  const auto old =
      Health{kLongestSwap}.persist("reindex of " + alias, stop, [&] { return promote(entry, layout, stop); });

  forget(alias, generation);
  parts_.jobs.cancel(entry.id);
  parts_.jobs.retarget(generation, alias);
  parts_.registry.update(alias, [state = parts_.registry.of(generation)](IndexState& kept) { kept = state; });
  parts_.registry.erase(generation);
  parts_.indices.forget(generation);
  layout.promote(generation);
  const bool keeps_old = old && old->aliased && old->concrete != generation;
  log::info("{} now stands for {}{}", alias, generation,
            keeps_old ? fmt::format("; {} is kept until you delete it", old->concrete) : "");
}

// Returns the index that the alias pointed to before.
std::optional<IndexInfo> Reindexer::promote(const JobQueue::Entry& entry, const Layout& layout,
                                            const std::stop_token& stop) {
  const std::string& generation = entry.job.target;
  const std::string alias = alias_of(generation);
  const auto client = parts_.sink.connect();
  auto old = client->find(alias, stop);
  require_replaceable(old, alias, entry.job.forced);
  const auto fresh = client->find(generation, stop);
  if (!fresh || fresh->uuid != parts_.registry.of(generation).uuid || !fresh->writers().is_object()) {
    throw SetupError{fmt::format("{} was deleted or replaced while it was filled", generation),
                     fmt::format("run `tailrace reindex {} --abort`, and start again", alias)};
  }

  if (old && !entry.job.forced) {
    const uint64_t before = count_old(*client, alias, stop);
    const uint64_t after = client->count(generation, nullptr, stop).value_or(0);
    if (const auto excess = excess_of_deletes(layout.rules_of(generation), before - std::min(before, after), before)) {
      throw SetupError{fmt::format("the swap is held, as {} would lose {}", alias, *excess),
                       "if that is meant, give --force"};
    }
  }
  client->promote(*fresh, old, stop);
  return old;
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
      "{0} was not swapped in: {1}. Mend that and run `tailrace reindex {2}` again, or drop it with "
      "`tailrace reindex {2} --abort`",
      entry.job.target, why, alias);
  parts_.health.note(alias, failure);
  parts_.backlogs.suspend(entry.job.target);
  parts_.jobs.cancel_all(entry.job.target, writes);
  parts_.jobs.fail(entry.id, failure);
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
