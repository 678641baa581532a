#include "test/simulation/world.hpp"

#include "lib/base/log.hpp"

namespace tailrace::simulation {
namespace {

constexpr size_t kStormEvents = 60;
constexpr size_t kProcesses = 2;
constexpr auto kLongestConvergence = 20min;

}  // namespace

World::World(uint64_t seed, Sabotage sabotage, Coverage& coverage) : environment_{seed, sabotage}, coverage_{coverage} {
  cluster_.create_plain_index(kShelvesView.index);
  cluster_.put(kShelvesView.index, kForeignDocument, "{}");
  environment_.after_write = [this] {
    auditor_.check();
    note_coverage();
  };
  state_.before_takeover = [this] {
    if (leader() != nullptr) environment_.report("the state was taken from an owner that holds its lease");
  };
}

// The hooks look at all processes, so none is destroyed before all have ended.
World::~World() {
  for (const auto& process : processes_) process->crash();
  while (!std::ranges::all_of(processes_, &Process::has_ended)) scheduler_.wait(nullptr, Clock::now() + 1s);
}

void World::run() {
  run_storm();
  log::debug("world: the calm begins");
  environment_.fault_percent = 0;
  // An index that is in trouble must hold up neither the others nor the checkpoint.
  if (unobstructed_.size() < kViews.size()) converge(unobstructed_);

  log::debug("world: no obstacle is left");
  source_.set_obstacle({});
  for (const View& view : kViews) cluster_.set_obstacle(view.index, Cluster::Obstacle::none);
  converge({kViews.begin(), kViews.end()});

  // From here on the auditor holds every document to its row, while all that is stale has its turn.
  for (const auto& process : processes_) process->freeze(0s);
  while (environment_.land_late_request()) pass(10ms);
  pass(1s);
  if (dice_.chance(10)) rehearse_slip();
}

void World::run_storm() {
  environment_.fault_percent = dice_.one_of({0, 5, 20});
  const size_t trouble_percent = dice_.one_of({0, 4, 12});
  const size_t operator_percent = dice_.one_of({0, 4, 10});
  const size_t obstructed_from = dice_.below(2 * kStormEvents);
  for (size_t event = 0; event < kStormEvents; ++event) {
    if (event == obstructed_from) obstruct();
    if (dice_.chance(trouble_percent)) make_trouble();
    if (dice_.chance(operator_percent)) operate();
    if (dice_.chance(70)) change_tables();
    if (dice_.chance(20)) source_.reveal();
    if (dice_.chance(15)) environment_.land_late_request();
    // Little can go wrong while a standby waits for the lease, so that time passes faster.
    pass(leader() == nullptr && event > 0 ? dice_.one_of({50ms, 3000ms, 9000ms})
                                          : dice_.one_of({0ms, 2ms, 20ms, 100ms, 400ms, 1000ms}));
  }
}

void World::change_tables() {
  if (dice_.chance(20) && std::exchange(awaits_flood_, false)) return source_.flood();
  if (dice_.chance(10)) return source_.advance_xa();
  if (!dice_.chance(3)) return source_.commit();
  // A sweep cannot delete a document that has yet to arrive. See the limits of promise 2.
  cluster_.expire_requests();
  source_.truncate();
}

void World::make_trouble() {
  Process* victim = leader();
  const size_t kind = dice_.below(10);
  log::debug("world: trouble of kind {}", kind);
  if (kind < 2) return cluster_.raise_a_version();
  if (kind == 2) return cluster_.remove(dice_.one_of({kItemsView, kStockView}).index);
  if (victim == nullptr) return;
  if (kind == 3) return victim->stop();
  if (kind < 6) return victim->freeze(dice_.one_of({5s, 12s, 25s}));
  victim->crash();
}

void World::operate() {
  const size_t kind = dice_.below(14);
  const std::string index = dice_.one_of({kItemsView, kStockView}).index;
  log::debug("world: an operation of kind {} on {}", kind, index);
  if (kind < 2) {
    // With no state and another filter, tailrace takes itself for a second writer of the indices that it has created.
    if (!state_.checkpoint()) return;
    using enum Rules::Filter;
    return edit_rules({dice_.one_of({none, live, live_on_low_shelves}), rules_.routes_by_shelf != dice_.chance(30)});
  }
  if (leader() == nullptr) return;
  using Extent = Commands::Reindexing;
  if (kind < 6) return order_reindex(index, dice_.one_of({Extent::whole, Extent::whole, Extent::no_swap}));
  leader()->order(index, [kind](Commands& commands, const Commands::Call& call) {
    if (kind == 6) commands.abort_reindex(call);
    if (kind == 7) commands.verify(call, true, false);
    if (kind == 8) commands.backfill(call);
    if (kind == 9) commands.retry_dead_letters(call);
    if (kind == 10) commands.resync(call, {"0", "1", "2"}, "");
    if (kind > 10) commands.set_paused(call, kind < 13);
  });
}

void World::order_reindex(const std::string& index, Commands::Reindexing extent) {
  leader()->order(index, [this, extent](Commands& commands, const Commands::Call& call) {
    const auto load = [&] { return rules_.config(); };
    const auto succeeds = [&](Commands::Reindexing its_extent) {
      const bool has_failed = commands.reindex(call, load, dice_.chance(50), its_extent).has_value();
      constexpr std::array kOutcomes{"a reindex", "a held swap", "a later swap", "a rollback"};
      ++coverage_[has_failed ? "a failed reindex" : kOutcomes.at(static_cast<size_t>(its_extent))];
      return !has_failed;
    };
    // A storm is too short for a later rollback to find an earlier generation.
    if (succeeds(extent) && extent == Commands::Reindexing::whole && dice_.chance(60))
      succeeds(Commands::Reindexing::rollback);
  });
}

// The obstacle stays until all other indices have converged.
void World::obstruct() {
  using enum Cluster::Obstacle;
  const size_t kind = dice_.below(8);
  const View view = dice_.one_of({kItemsView, kStockView, kShelvesView});
  log::debug("world: an obstacle of kind {} for {}", kind, view.index);
  if (kind == 0) {
    source_.set_obstacle({.refuses_joins = true});
    unobstructed_ = {kItemsView, kShelvesView};
  } else if (kind == 1) {
    source_.set_obstacle({.locked_shelf = dice_.below(kIds[kShelves])});
    unobstructed_ = {kItemsView};
  } else {
    // Tailrace would replace the index that it did not create by one of its own.
    const bool is_ours = view.table == kItems;
    cluster_.set_obstacle(view.index, dice_.one_of({blocked, closed, is_ours ? missing : blocked}));
    std::erase_if(unobstructed_, [&](const View& each) { return each.index == view.index; });
  }
  // A flood costs as much as twenty seeds.
  awaits_flood_ = dice_.chance(4);
}

void World::edit_rules(const Rules& rules) {
  log::debug("world: the filter is now {}, and routing is {}", static_cast<int>(rules.filter), rules.routes_by_shelf);
  for (const auto& process : processes_) process->crash();
  cluster_.expire_requests();
  rules_ = rules;
}

void World::converge(const Views& views) {
  const auto has_converged = [&](const View& view) {
    settle_decisions(view);
    return auditor_.is_caught_up(view) && !auditor_.is_held(view);
  };
  wait_until([&] { return std::ranges::count_if(views, has_converged) == std::ssize(views); }, "converge");
}

// A pause, a held swap, a failed reindex and a held pass wait for the operator.
void World::settle_decisions(const View& view) {
  using Extent = Commands::Reindexing;
  const auto checkpoint = state_.checkpoint();
  if (leader() == nullptr || !checkpoint || !dice_.chance(20)) return;
  const auto waiting = std::ranges::find_if(checkpoint->jobs, [&](const Job& job) {
    return alias_of(job.target) == view.index && (!job.failure.empty() || awaits_swap(job));
  });
  if (is_paused(checkpoint->paused, view.index)) {
    ++coverage_["a pause"];
    leader()->order(view.index,
                    [](Commands& commands, const Commands::Call& call) { commands.set_paused(call, false); });
  } else if (waiting != checkpoint->jobs.end()) {
    if (dice_.chance(awaits_swap(*waiting) ? 70 : 30))
      return order_reindex(view.index, waiting->rolls_back ? Extent::rollback : Extent::swap);
    leader()->order(view.index, [this](Commands& commands, const Commands::Call& call) {
      commands.abort_reindex(call);
      ++coverage_["an aborted reindex"];
    });
  } else if (auditor_.is_held(view)) {
    ++coverage_["a held pass"];
    leader()->order(view.index,
                    [](Commands& commands, const Commands::Call& call) { commands.verify(call, true, true); });
  }
}

// A filter that rejects every row must delete nothing until the operator confirms it.
void World::rehearse_slip() {
  const auto is_quiet = [&] {
    return leader() != nullptr && !leader()->has_orders() &&
           std::ranges::all_of(kViews, [&](const View& view) { return auditor_.is_caught_up(view); });
  };
  // A command that was still under way may have left a decision.
  wait_until(
      [&] {
        for (const View& view : kViews) settle_decisions(view);
        return is_quiet();
      },
      "finish the commands");
  const Rules before = rules_;
  edit_rules({Rules::Filter::rejects_all, before.routes_by_shelf});
  wait_until(is_quiet, "take up the new rules");
  for (const View& view : kViews) auditor_.check_nothing_is_deleted(view, before);
  if (dice_.chance(50)) edit_rules(before);
  converge({kViews.begin(), kViews.end()});
}

// It first starts processes in the place of those that are gone.
void World::pass(Clock::duration span) {
  std::erase_if(processes_, [](const auto& process) { return process->has_ended(); });
  const auto is_alive = [](const auto& process) { return !process->has_crashed(); };
  while (std::ranges::count_if(processes_, is_alive) < long{kProcesses}) {
    Config config = rules_.config();
    config.source.max_rows_per_second = dice_.one_of({4, 8, 0});  // Pages have one, two or all rows.
    if (audits_) config.audit = AuditConfig{.every = 5s, .max_rows_per_second = config.source.max_rows_per_second};
    processes_.push_back(std::make_unique<Process>(servers_, std::move(config)));
  }
  scheduler_.wait(nullptr, Clock::now() + span);
  if (const auto violation = environment_.violation(); !violation.empty()) throw std::runtime_error{violation};
}

void World::wait_until(const std::function<bool()>& holds, std::string_view what) {
  for (const auto deadline = Clock::now() + kLongestConvergence; !holds(); pass(500ms)) {
    if (Clock::now() > deadline) throw std::runtime_error{fmt::format("convergence: the indices do not {}", what)};
  }
  auditor_.check();
  pass(0s);
}

Process* World::leader() const {
  const auto found = std::ranges::find_if(processes_, &Process::holds_lease);
  return found == processes_.end() ? nullptr : found->get();
}

void World::note_coverage() {
  const auto checkpoint = state_.checkpoint();
  if (!checkpoint) return;
  if (!checkpoint->prepared.empty()) ++coverage_["a stored XA transaction"];
  if (!checkpoint->dead_letters.empty()) ++coverage_["a dead letter"];
  for (const auto& [target, backlog] : checkpoint->backlogs) {
    if (backlog.overflowed) ++coverage_["an overflowed backlog"];
    if (target == kShelvesView.index && !backlog.deleted.empty()) ++coverage_["a parked delete in a foreign index"];
  }
}

}  // namespace tailrace::simulation
