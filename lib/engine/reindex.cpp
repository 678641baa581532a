#include "lib/engine/reindex.hpp"

#include "lib/base/log.hpp"
#include "lib/sink/elastic/stored.hpp"
#include "lib/source/survey.hpp"

namespace tailrace {
namespace {

void require_replaceable(Engine& engine, const std::string& alias, bool force, const std::stop_token& stop) {
  const auto index = SinkClient{engine.config().sink}.find_index(alias, stop);
  if (force || !index) return;
  if (!index->aliased) {
    throw SetupError{fmt::format("{} is a plain index, and the swap removes it to put an alias in its place", alias),
                     "give --force to allow that"};
  }
  if (Ownership{index, engine.books().roster.of(alias).writer}.is_shared()) {
    throw SetupError{
        fmt::format("other states write to {} too, and the new generation would lack their documents", alias),
        "give --force, and they fill it again once the alias has moved"};
  }
}

// Both are about to have no writer: the old index, or a generation that is given up.
void forget(Engine& engine, const std::string& target, const std::string& successor) {
  engine.books().board.cancel_all(target);
  engine.books().dirty.retarget(successor, target);
  engine.output().drop_dead_letters(target, std::nullopt);
  engine.books().roster.erase(target);
}

bool has_dead_letters(Engine& engine, const std::string& target) {
  const auto letters = engine.output().dead_letters();
  return !dead_letters_of(letters, target).empty();
}

void fail(Engine& engine, const JobQueue::Entry& entry, const std::string& why) {
  const auto failure = fmt::format(
      "{0} was not swapped in: {1}. Mend that and run `tailrace reindex {2}` again, or drop it with "
      "`tailrace reindex {2} --abort`",
      entry.job.target, why, alias_of(entry.job.target));
  engine.health().note(alias_of(entry.job.target), failure);
  engine.books().board.set_failure(entry.id, failure);
}

void swap_in(Engine& engine, const JobQueue::Entry& entry, Layout& layout, const std::stop_token& stop) {
  Books& books = engine.books();
  const std::string& generation = entry.job.target;
  const std::string alias = alias_of(generation);
  if (!books.board.find(entry.id)) return;
  if (has_dead_letters(engine, generation))
    return fail(engine, entry, "it refused documents, which `tailrace dead-letters list` shows");
  const auto old = engine.health().persist("reindex of " + alias, stop, [&] {
    require_replaceable(engine, alias, entry.job.forced, stop);
    return engine.indices()->promote(generation, stop);
  });
  forget(engine, alias, generation);
  books.board.cancel(entry.id);
  books.board.retarget(generation, alias);
  books.roster.update(alias, [state = books.roster.of(generation)](IndexState& kept) { kept = state; });
  books.roster.erase(generation);
  layout.promote(generation);
  log::info("{} now stands for {}{}", alias, generation,
            old && old->aliased && old->concrete != generation
                ? fmt::format("; {} is kept until you delete it", old->concrete)
                : "");
}

}  // namespace

std::optional<JobQueue::Entry> find_reindex(Engine& engine, const std::string& alias) {
  for (JobQueue::Entry& entry : engine.books().board.entries()) {
    if (entry.job.kind == Job::Kind::reindex && alias_of(entry.job.target) == alias) return std::move(entry);
  }
  return std::nullopt;
}

std::future<void> begin_reindex(Engine& engine, const std::string& alias, Config config, bool force,
                                const std::stop_token& stop) {
  require_replaceable(engine, alias, force, stop);
  if (config.source.timezone != engine.config().source.timezone) {
    throw SetupError{"source.timezone has changed, and the running service has the old one", "restart it first"};
  }
  const Config& kept = engine.keep(std::move(config));
  const std::string generation = engine.indices()->next_generation(alias, stop);
  Layout planned = engine.layout();
  planned.build(generation, kept);

  // A mistake in the new rules or the mapping must show here, while the stream still runs by the old ones.
  const auto database = Database::open(engine.config(), planned.rules(), stop);
  const Catalog tables = survey(planned, *database, false);
  require_named_tables(planned, tables, engine.books().roster.all(), *database);
  std::list<RoutePlan> plans;
  std::vector<const RoutePlan*> pointers;
  for (const auto& [name, table] : tables) {
    for (const Route& route : planned.routes_from(name, generation)) {
      pointers.push_back(&plans.emplace_back(route, finder_of(tables), planned.timezone(), Binding::strict));
    }
  }
  if (plans.empty()) throw SetupError{fmt::format("no rule of the config writes to {}", alias), "check the name"};
  // The writer stays the same across generations.
  engine.books().roster.update(
      generation, [writer = engine.books().roster.of(alias).writer](IndexState& state) { state.writer = writer; });
  try {
    engine.indices()->prepare(planned, pointers, stop);
  } catch (...) {
    engine.books().roster.erase(generation);
    throw;
  }
  return engine.while_paused([&engine, &kept, generation, force](Layout& layout, const std::stop_token&) {
    layout.build(generation, kept);
    engine.books().board.add(
        {.kind = Job::Kind::reindex, .target = generation, .reason = "it was asked for", .forced = force});
  });
}

void conclude_reindex(Engine& engine, const JobQueue::Entry& entry, const Report& report) {
  if (!report.is_clean() && !has_dead_letters(engine, entry.job.target)) {
    return fail(
        engine, entry,
        report.problems.empty() ? "it differs from the tables, with " + report.counts() : *report.problems.begin());
  }
  engine.while_paused([&engine, entry](Layout& layout, const std::stop_token& stop) {
    try {
      swap_in(engine, entry, layout, stop);
    } catch (const Stopped&) {
    } catch (const std::exception& error) {
      fail(engine, entry, error.what());
    }
  });
}

std::future<void> abort_reindex(Engine& engine, const std::string& generation, const std::stop_token& stop) {
  // Now too, since a generation that takes no writes would keep the lanes from draining.
  engine.indices()->drop(generation, stop);
  return engine.while_paused([&engine, generation](Layout& layout, const std::stop_token& paused_stop) {
    forget(engine, generation, "");
    layout.abandon(generation);
    engine.indices()->drop(generation, paused_stop);
  });
}

}  // namespace tailrace
