#include "lib/engine/routing/router.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/errors.hpp"
#include "lib/model/inputs.hpp"

namespace tailrace {
namespace {

std::optional<Places> places_of(const Table& table, const std::vector<std::string>& names) {
  Places places;
  for (const std::string& name : names) {
    const auto place = table.find(name);
    if (!place) return std::nullopt;
    places.push_back(*place);
  }
  return places;
}

}  // namespace

bool may_lose_documents(const Route& route, const Table& root) {
  return root.derivation || !route.rule->where_sql.empty();
}

std::shared_ptr<const RoutePlan> Router::plan_of(const Route& route) {
  const auto [entry, is_new] = plans_.try_emplace({route.rule, route.target, route.table});
  if (!is_new) return entry->second;
  try {
    entry->second = std::make_shared<RoutePlan>(route, finder_of(tables_), layout_.timezone(), Binding::lenient);
  } catch (const SetupError&) {
    // The rule may still fit the tables' newest definitions. If it does not, the reader reports that.
  }
  return entry->second;
}

const std::vector<Route>& Router::routes_reading(const TableName& name) {
  if (!by_input_) {
    by_input_.emplace();
    for (const auto& [root, table] : tables_) {
      for (const Route& route : layout_.routes_from(root)) {
        for (const TableName& input : inputs_of(*route.rule, root, finder_of(tables_)))
          (*by_input_)[input].push_back(route);
      }
    }
  }
  return (*by_input_)[name];
}

std::vector<TableRouter::Dependant> Router::dependants_of(const Table& table) const {
  std::vector<TableRouter::Dependant> dependants;
  for (const auto& [name, child] : tables_) {
    for (const ForeignKey& key : child->foreign_keys) {
      if (key.parent != table.name || !key.passes_changes_on()) continue;
      const auto ours = places_of(table, key.parent_columns);
      const auto theirs = places_of(*child, key.columns);
      if (ours && theirs && ours->size() == theirs->size()) dependants.push_back({child, &key, *ours, *theirs});
    }
  }
  return dependants;
}

bool Router::shares_ids(const Route& route) {
  const auto key_of = [](const Route& of) {
    const auto& family = of.rule->family;
    return std::tuple{of.target, expand_id_prefix(of.rule->id_prefix, of.table),
                      family ? family->pattern.anywhere(of.table) : ""};
  };
  if (by_id_prefix_.empty()) {
    for (const auto& [name, table] : tables_) {
      for (const Route& each : layout_.routes_from(name)) by_id_prefix_[key_of(each)].insert(name);
    }
  }
  return by_id_prefix_[key_of(route)].size() > 1;
}

std::unique_ptr<TableRouter> Router::build(const std::shared_ptr<const Table>& table) {
  auto router = std::make_unique<TableRouter>();
  router->table_ = table;
  Places wanted = table->row_key() != nullptr ? table->places(*table->row_key()) : Places{};
  for (const Route& route : layout_.routes_from(table->name)) {
    if (const auto plan = plan_of(route)) {
      router->roots_.push_back({plan, shares_ids(route)});
      wanted = union_of(wanted, plan->relevant());
    } else if (!route.rule->skips(*table)) {
      router->unbound_.push_back(route);
    }
  }
  for (const Route& route : routes_reading(table->name)) {
    const auto plan = plan_of(route);
    if (!plan) {
      router->unbound_.push_back(route);
      continue;
    }
    for (const Dependency& dependency : plan->dependencies()) {
      if (dependency.table->name != table->name) continue;
      router->edges_.push_back({plan.get(), &dependency});
      wanted = union_of(wanted, dependency.relevant);
    }
  }
  router->dependants_ = dependants_of(*table);
  for (const auto& dependant : router->dependants_) wanted = union_of(wanted, dependant.ours);
  for (const ForeignKey& key : table->foreign_keys) {
    if (!key.passes_changes_on()) continue;
    router->cascading_ = union_of(router->cascading_, places_of(*table, key.columns).value_or(Places{}));
  }
  router->wanted_ = union_of(wanted, router->cascading_);
  const bool matters =
      !router->roots_.empty() || !router->edges_.empty() || !router->dependants_.empty() || !router->unbound_.empty();
  return matters ? std::move(router) : nullptr;
}

TableRouter* Router::find(const TableName& name) {
  const auto table = tables_.find(name);
  if (table == tables_.end()) return nullptr;
  const auto [entry, is_new] = routers_.try_emplace(name);
  if (is_new) entry->second = build(table->second);
  return entry->second.get();
}

void Router::cascade(const TableRouter& table, const RowChange& change, Batch& batch) {
  if (table.dependants_.empty() || change.before.empty()) return;
  Visited visited;
  cascade(table, change, visited, batch);
}

// For each foreign key, builds one change that stands for all rows it reaches. Only the key's columns are known in it.
void Router::cascade(const TableRouter& table, const RowChange& change, Visited& visited, Batch& batch) {
  for (const auto& dependant : table.dependants_) {
    const auto action = change.after.empty() ? dependant.key->on_delete : dependant.key->on_update;
    const auto is_null = [&](size_t place) { return change.before[place] == Cell::null(); };
    if (action == ForeignKey::Action::none || !change.touches(dependant.ours) ||
        std::ranges::any_of(dependant.ours, is_null))
      continue;
    const bool deletes = change.after.empty() && action == ForeignKey::Action::cascade;
    std::vector<Cell> before(dependant.table->columns.size());
    std::vector<Cell> after(deletes ? 0 : before.size());
    for (size_t part = 0; part < dependant.ours.size(); ++part) {
      const size_t ours = dependant.ours[part];
      const size_t theirs = dependant.theirs[part];
      before[theirs] = change.before[ours];
      if (!deletes) after[theirs] = action == ForeignKey::Action::set_null ? Cell::null() : change.after[ours];
    }
    // Foreign keys may form a cycle.
    if (!visited.insert({dependant.key, deletes, tuple_of(before, dependant.theirs)}).second) continue;
    TableRouter* child = find(dependant.table->name);
    if (child == nullptr) continue;
    // The expressions of generated columns are not kept, so assume that any of them depends on the key.
    const RowChange passed{before, after, [&](size_t place) {
                             return std::ranges::count(dependant.theirs, place) > 0 ||
                                    dependant.table->columns[place].generated;
                           }};
    child->take_cascade(passed, dependant,
                        fmt::format("a foreign key passed a change of {} on to {}, and such cascades are not logged",
                                    table.table().name.text(), dependant.table->name.text()),
                        batch);
    cascade(*child, passed, visited, batch);
  }
}

std::vector<Router::Use> Router::uses_of(const TableName& name) {
  std::vector<Use> uses;
  const auto add_columns = [&](const Table& table, const Places& places) {
    for (std::string& column : names_of(table, places)) uses.back().columns.insert(std::move(column));
  };
  for (const Route& route : layout_.routes_from(name)) {
    const auto plan = plan_of(route);
    uses.push_back({route, true, plan.get()});
    if (!plan) continue;
    add_columns(plan->table(), plan->relevant());
    uses.back().id = names_of(plan->table(), plan->document().id_columns());
  }
  for (const Route& route : routes_reading(name)) {
    const auto plan = plan_of(route);
    uses.push_back({route, false, plan.get()});
    if (!plan) continue;
    for (const Dependency& dependency : plan->dependencies()) {
      const Table& table = *dependency.table;
      if (table.name != name) continue;
      add_columns(table, dependency.relevant);
      if (const Key* key = table.row_key()) uses.back().id = names_of(table, table.places(*key));
    }
  }
  for (Use& use : uses) {
    if (use.plan != nullptr) use.collations = use.plan->collations();
  }
  return uses;
}

void Router::suspect(const TableName& name, const std::string& reason, Followups& followups) {
  for (const Route& route : layout_.routes_from(name))
    followups.add(reconcile_job(route.target->name, name, true, reason));
  for (const Route& route : routes_reading(name)) {
    const bool sweep = may_lose_documents(route, *tables_.at(route.table));
    followups.add(reconcile_job(route.target->name, route.table, sweep, reason));
  }
}

void Router::suspect_with_dependants(const TableName& name, const std::string& reason, Followups& followups) {
  std::vector<TableName> reached{name};
  for (size_t next = 0; next < reached.size(); ++next) {
    const TableName parent = reached[next];
    suspect(parent, reason, followups);
    for (const auto& [child_name, child] : tables_) {
      const auto follows = [&](const ForeignKey& key) { return key.parent == parent && key.passes_changes_on(); };
      if (std::ranges::any_of(child->foreign_keys, follows) && std::ranges::count(reached, child_name) == 0) {
        reached.push_back(child_name);
      }
    }
  }
}

}  // namespace tailrace
