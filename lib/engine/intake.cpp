#include "lib/engine/intake.hpp"

#include "lib/base/log.hpp"
#include "lib/document/fingerprint.hpp"
#include "lib/engine/indices.hpp"
#include "lib/source/survey.hpp"

namespace tailrace {

// The tables that go to one target.
struct Intake::Arrival {
  std::map<TableName, std::string> fingerprints;
  std::list<RoutePlan> plans;
  std::set<TableName> unbound;
};

std::map<std::string, Intake::Arrival> Intake::bind(const Catalog& tables, Binding binding) const {
  const auto known = books_.roster.all();
  std::map<std::string, Arrival> arrivals;
  for (const auto& [name, table] : tables) {
    std::map<std::string, std::vector<Route>> by_target;
    for (const Route& route : layout_.routes_from(name)) by_target[route.target->name].push_back(route);
    for (const auto& [target, routes] : by_target) {
      const auto state = known.find(target);
      const bool is_known = state != known.end() && state->second.tables.contains(name);
      if (!is_known && routes.front().rule->skips(*table)) {
        if (binding == Binding::strict) log::warning("{} is left out, as it has no key", name.text());
        continue;
      }
      Arrival& arrival = arrivals[target];
      std::string& print = arrival.fingerprints[name];
      for (const Route& route : routes) print += fingerprint(*route.rule, layout_.timezone());
      // A rule that fitted once may have been outgrown by its table, which is no mistake in the config.
      const bool is_strict =
          binding == Binding::strict && !(is_known && state->second.tables.at(name).fingerprint == print);
      try {
        for (const Route& route : routes) {
          arrival.plans.emplace_back(route, finder_of(tables), layout_.timezone(),
                                     is_strict ? Binding::strict : Binding::lenient);
        }
      } catch (const SetupError&) {
        if (is_strict) throw;
        arrival.unbound.insert(name);
      }
    }
  }
  return arrivals;
}

void Intake::enlist(const Catalog& tables, Newcomers newcomers, Binding binding, const std::stop_token& stop) {
  const auto arrivals = bind(tables, binding);
  std::set<std::string> warnings;
  for (const auto& [target, arrival] : arrivals) {
    admit(target, arrival, newcomers, stop);
    for (const RoutePlan& plan : arrival.plans) {
      for (const UnindexedJoin& join : plan.unindexed_joins()) warnings.insert(join.text() + "; add one");
      for (const SetupError& doubt : plan.doubts()) warnings.insert(doubt.what());
    }
  }
  if (binding == Binding::strict) {
    for (const std::string& warning : warnings) log::warning("{}", warning);
  }
  dismiss(tables);
}

void Intake::admit(const std::string& target, const Arrival& arrival, Newcomers newcomers,
                   const std::stop_token& stop) {
  std::vector<const RoutePlan*> plans;
  for (const RoutePlan& plan : arrival.plans) plans.push_back(&plan);
  if (!plans.empty()) prepare(plans, stop);

  const IndexState state = books_.roster.of(target);
  Job backfill{.kind = Job::Kind::backfill, .target = target, .reason = "it has not been filled yet"};
  std::map<TableName, std::string> admitted;
  for (const auto& [name, print] : arrival.fingerprints) {
    const auto known = state.tables.find(name);
    if (known == state.tables.end()) {
      if (newcomers == Newcomers::fill) backfill.tables.push_back(name);
    } else if (known->second.fingerprint != print) {
      // The index on its way out keeps what it has. If the reindex is given up, this is seen again.
      if (layout_.is_being_replaced(target)) continue;
      if (newcomers == Newcomers::fill) books_.queue(reconcile_job(target, name, true, "its rules have changed"));
    } else if (known->second.problem.empty() == arrival.unbound.contains(name)) {
      books_.queue(reconcile_job(target, name, true, fmt::format("{} is not as it was", name.text())));
    }
    admitted[name] = print;
  }
  if (!backfill.tables.empty()) {
    // An index of ours may hold what an earlier state or a cut import left in it.
    backfill.sweep = state.tables.empty() && has_past(target);
    if (!state.tables.empty()) backfill.reason = fmt::format("{} is new to it", backfill.tables.front().text());
    books_.queue(std::move(backfill));
  }
  books_.roster.update(target, [&](IndexState& fresh) {
    for (const auto& [name, print] : admitted) fresh.tables[name].fingerprint = print;
  });
}

// Deals with enlisted tables that have lost their rule, or are gone.
void Intake::dismiss(const Catalog& tables) {
  for (const auto& [target, state] : books_.roster.all()) {
    if (layout_.is_being_replaced(target)) continue;
    std::vector<TableName> ruleless;
    for (const auto& [name, enlisted] : state.tables) {
      if (layout_.routes_from(name, target).empty()) {
        ruleless.push_back(name);
      } else if (!tables.contains(name) && enlisted.problem.empty()) {
        books_.queue(reconcile_job(target, name, false, fmt::format("{} is gone", name.text())));
      }
    }
    if (ruleless.empty()) continue;
    if (ruleless.size() == state.tables.size()) {
      log::info("{} has no rule any more, and is left as it is", target);
      books_.board.cancel_all(target);
      books_.roster.erase(target);
      continue;
    }
    books_.queue(
        reconcile_job(target, std::nullopt, true, fmt::format("{} has no rule any more", ruleless.front().text())));
    books_.roster.update(target, [&](IndexState& fresh) {
      for (const TableName& name : ruleless) fresh.tables.erase(name);
    });
  }
}

void Intake::prepare(const std::vector<const RoutePlan*>& plans, const std::stop_token& stop) {
  if (indices_ != nullptr) health_.persist("indices", stop, [&] { indices_->prepare(layout_, plans, stop); });
}

void Intake::set_server(const std::string& identity) {
  if (indices_ != nullptr) indices_->set_server(identity);
}

bool Intake::has_past(const std::string& target) { return indices_ != nullptr && !indices_->created(target); }

bool Intake::has_created(const std::string& target) { return indices_ != nullptr && indices_->created(target); }

void Intake::suspect_all(const std::string& reason) {
  for (const auto& [target, state] : books_.roster.all()) {
    Job job = reconcile_job(target, std::nullopt, true, reason);
    job.tables = books_.roster.tables_of(target);
    if (!job.tables.empty()) books_.queue(std::move(job));
  }
}

void Intake::hand_over(Batch& batch, const std::stop_token& stop) {
  // Actions go first: whatever the reader then finds is at least as new.
  if (!batch.actions.empty()) {
    output_.wait_for_room(stop);
    output_.submit(batch.actions);
    batch.actions.clear();
  }
  if (!batch.followups.dirty.empty()) {
    books_.dirty.wait_for_room(stop);
    books_.dirty.push(std::exchange(batch.followups.dirty, {}));
  }
  for (Job& job : std::exchange(batch.followups.jobs, {})) {
    if (books_.roster.knows(job.target)) books_.queue(std::move(job));
  }
}

uint64_t Intake::publish(StreamState state) {
  const uint64_t number = books_.ledger.publish(std::move(state), output_.submitted(), books_.dirty.pushed());
  open_ = true;
  return number;
}

}  // namespace tailrace
