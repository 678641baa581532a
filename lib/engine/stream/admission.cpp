#include "lib/engine/stream/admission.hpp"

#include <list>

#include "lib/base/log.hpp"
#include "lib/document/fingerprint.hpp"
#include "lib/engine/routing/links.hpp"

namespace tailrace {

using Newcomers = Receiver::Newcomers;

// The tables that go to one target.
struct Admission::TargetTables {
  std::map<TableName, std::string> fingerprints;
  std::list<RoutePlan> plans;
  std::set<TableName> unbound;  // Their rules do not fit them.
};

Admission::Admission(const Layout& layout, IndexRegistry& registry, IndexManager& indices, Repairs& repairs,
                     JobQueue& jobs, Backlogs& backlogs, Health& health, std::stop_token stop)
    : layout_{layout},
      registry_{registry},
      indices_{indices},
      repairs_{repairs},
      jobs_{jobs},
      backlogs_{backlogs},
      health_{health},
      stop_{std::move(stop)} {}

std::string Admission::fingerprint_of(const std::vector<Route>& routes) const {
  std::string all;
  for (const Route& route : routes) all += fingerprint(*route.rule, layout_.timezone());
  return all;
}

std::map<std::string, Admission::TargetTables> Admission::bind(const Catalog& tables, Binding binding) const {
  std::map<std::string, TargetTables> by_index;
  for (const auto& [name, table] : tables) {
    std::map<std::string, std::vector<Route>> by_target;
    for (const Route& route : layout_.routes_from(name)) by_target[route.target->name].push_back(route);
    for (const auto& [target, routes] : by_target) {
      const auto known = registry_.find(target, name);
      if (!known && routes.front().rule->skips(*table)) {
        if (binding == Binding::strict) log::warning("{} is left out, as it has no key", name.text());
        continue;
      }
      TargetTables& its_tables = by_index[target];
      const std::string& print = its_tables.fingerprints[name] = fingerprint_of(routes);
      // If the same rule fitted before, a misfit means that the table has changed, and is not a mistake in the config.
      const Binding its_binding = known && known->fingerprint == print ? Binding::lenient : binding;
      try {
        for (const Route& route : routes)
          its_tables.plans.emplace_back(route, finder_of(tables), layout_.timezone(), its_binding);
      } catch (const SetupError&) {
        if (its_binding == Binding::strict) throw;
        its_tables.unbound.insert(name);
      }
    }
  }
  return by_index;
}

void Admission::follow(const Catalog& tables, Newcomers newcomers, Binding binding) {
  std::set<std::string> warnings;
  for (const auto& [target, its_tables] : bind(tables, binding)) {
    std::vector<const RoutePlan*> plans;
    for (const RoutePlan& plan : its_tables.plans) {
      plans.push_back(&plan);
      for (const UnindexedJoin& join : plan.unindexed_joins()) warnings.insert(join.text() + "; add one");
      for (const SetupError& doubt : plan.doubts()) warnings.insert(doubt.what());
      for (const SetupError& doubt : doubts_about_sql(plan, layout_.source())) warnings.insert(doubt.what());
    }
    if (!plans.empty()) prepare(plans, binding);
    admit(target, its_tables, newcomers);
    if (binding == Binding::lenient) continue;

    // --from is meant for indices that are filled already. A new one may be a mistake, because starting in another
    // folder is enough to lose the state.
    if (newcomers == Newcomers::accept && indices_.has_created(target))
      log::info("{} is new, and gets only the changes after --from; `tailrace backfill` adds the older rows", target);
    const IndexState state = registry_.of(target);
    if (state.unconfirmed && !state.undeleted.empty() && !jobs_.will_write(target) &&
        !layout_.is_being_replaced(target))
      repairs_.queue(reconcile_job(target, std::nullopt, true, "its last pass was held"));
  }
  if (binding == Binding::strict) {
    for (const std::string& warning : warnings) log::warning("{}", warning);
  }
  remove_absent(tables);
}

// Each job is queued before the registry is updated, so that no checkpoint has the update without the job.
void Admission::admit(const std::string& target, const TargetTables& its_tables, Newcomers newcomers) {
  const IndexState state = registry_.of(target);
  Job backfill{.kind = Job::Kind::backfill, .target = target, .reason = "it has not been filled yet"};
  auto fingerprints = its_tables.fingerprints;
  for (auto& [name, print] : fingerprints) {
    const auto known = state.tables.find(name);
    if (known == state.tables.end()) {
      if (newcomers == Newcomers::fill) backfill.tables.push_back(name);
    } else if (known->second.fingerprint == print) {
      if (known->second.problem.empty() == its_tables.unbound.contains(name))
        repairs_.queue(reconcile_job(target, name, true, fmt::format("{} is not as it was", name.text())));
    } else if (layout_.is_being_replaced(target)) {
      // A reindex is replacing the index, so a reconcile is not worth it. But the index takes live changes under the
      // new rules. If the reindex is aborted, the empty fingerprint forces a reconcile, whatever the rules are then.
      set_unconfirmed(target);
      print.clear();
    } else if (newcomers == Newcomers::fill) {
      set_unconfirmed(target);
      repairs_.queue(reconcile_job(target, name, true, "its rules have changed"));
    }
  }
  if (!backfill.tables.empty()) {
    // An existing index may hold documents from an earlier state or from an interrupted import.
    backfill.sweep = state.tables.empty() && indices_.has_past(target);
    if (!state.tables.empty()) backfill.reason = fmt::format("{} is new to it", backfill.tables.front().text());
  }
  // Do both under one lock, because a job skips a table that the registry does not have yet.
  registry_.update(target, [&](IndexState& fresh) {
    if (!backfill.tables.empty()) repairs_.queue(std::move(backfill));
    for (const auto& [name, print] : fingerprints) fresh.tables[name].fingerprint = print;
  });
}

// Deals with followed tables that have lost their rule, or are gone.
void Admission::remove_absent(const Catalog& tables) {
  for (const auto& [target, state] : registry_.all()) {
    const bool is_being_replaced = layout_.is_being_replaced(target);
    std::vector<TableName> ruleless;
    for (const auto& [name, table] : state.tables) {
      if (layout_.routes_from(name, target).empty()) {
        ruleless.push_back(name);
      } else if (!tables.contains(name) && table.problem.empty() && !is_being_replaced) {
        repairs_.queue(reconcile_job(target, name, false, fmt::format("{} is gone", name.text())));
      }
    }
    if (ruleless.empty()) continue;
    if (ruleless.size() == state.tables.size()) {
      log::info("{} has no rule any more, and is left as it is", target);
      jobs_.cancel_all(target, is_stored);
      backlogs_.forget(target);
      registry_.erase(target);
      continue;
    }
    set_unconfirmed(target);
    if (is_being_replaced) {
      // Their changes are missed from now on. If their rules come back, the empty fingerprint forces a reconcile.
      registry_.update(target, [&](IndexState& fresh) {
        for (const TableName& name : ruleless) fresh.tables[name].fingerprint.clear();
      });
      continue;
    }
    repairs_.queue(reconcile_job(target, std::nullopt, true, ruleless.front().text() + " has no rule any more"));
    registry_.update(target, [&](IndexState& fresh) {
      for (const TableName& name : ruleless) fresh.tables.erase(name);
    });
  }
}

void Admission::set_unconfirmed(const std::string& target) {
  registry_.update(target, [](IndexState& state) { state.unconfirmed = true; });
}

void Admission::prepare(const std::vector<const RoutePlan*>& plans, Binding binding) {
  health_.persist("indices", stop_, [&] { indices_.prepare(layout_, plans, binding, stop_); });
}

void Admission::start_over() {
  for (const auto& [target, state] : registry_.all()) {
    jobs_.cancel_all(target, is_stored);
    registry_.update(target, [](IndexState& kept) { kept.tables.clear(); });
  }
}

bool Admission::is_worth_doing(const Job& job, const TableName& table) const {
  const auto known = registry_.find(job.target, table);
  if (!known) return false;
  if (job.sweep || !layout_.is_being_replaced(job.target) ||
      known->fingerprint == fingerprint_of(layout_.routes_from(table, job.target)))
    return true;
  return std::ranges::any_of(jobs_.entries(Job::Kind::reindex), [&](const JobQueue::Entry& entry) {
    return alias_of(entry.job.target) == job.target && !entry.job.failure.empty();
  });
}

}  // namespace tailrace
