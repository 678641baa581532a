#include "lib/engine/indices/index_registry.hpp"

#include "lib/base/log.hpp"

namespace tailrace {

IndexStates IndexRegistry::all() const {
  const std::scoped_lock lock{mutex_};
  return states_;
}

IndexState IndexRegistry::of(const std::string& target) const {
  const std::scoped_lock lock{mutex_};
  const auto found = states_.find(target);
  return found == states_.end() ? IndexState{} : found->second;
}

bool IndexRegistry::knows(const std::string& target) const {
  const std::scoped_lock lock{mutex_};
  return states_.contains(target);
}

bool IndexRegistry::is_unconfirmed(const std::string& target) const {
  const std::scoped_lock lock{mutex_};
  return states_.contains(target) && states_.at(target).unconfirmed;
}

std::optional<FollowedTable> IndexRegistry::find(const std::string& target, const TableName& table) const {
  const std::scoped_lock lock{mutex_};
  const auto state = states_.find(target);
  if (state == states_.end() || !state->second.tables.contains(table)) return std::nullopt;
  return state->second.tables.at(table);
}

std::vector<TableName> IndexRegistry::tables_of(const std::string& target) const {
  const std::scoped_lock lock{mutex_};
  std::vector<TableName> tables;
  if (!states_.contains(target)) return tables;
  for (const auto& [name, table] : states_.at(target).tables) tables.push_back(name);
  return tables;
}

std::set<TableName> IndexRegistry::tables() const {
  const std::scoped_lock lock{mutex_};
  std::set<TableName> names;
  for (const auto& [target, state] : states_) {
    for (const auto& [name, table] : state.tables) names.insert(name);
  }
  return names;
}

void IndexRegistry::erase(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  states_.erase(target);
}

void IndexRegistry::declare_drift(const std::string& target, const std::string& why) {
  const std::scoped_lock lock{mutex_};
  ++drifts_declared_[target];
  if (std::exchange(states_[target].drift, why) != why) health_.note(target, describe_drift(target, why));
}

uint64_t IndexRegistry::drifts_declared(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  return drifts_declared_[target];
}

void IndexRegistry::clear_drift(const std::string& target, uint64_t declared) {
  const std::scoped_lock lock{mutex_};
  if (drifts_declared_[target] == declared) states_[target].drift.clear();
}

void IndexRegistry::set_problem(const std::string& target, const TableName& table, const std::string& problem) {
  const std::scoped_lock lock{mutex_};
  auto& tables = states_[target].tables;
  const auto found = tables.find(table);
  if (found == tables.end() || std::exchange(found->second.problem, problem) == problem) return;
  if (problem.empty()) return log::info("{}: {} is followed again", target, table.text());
  health_.note(target, problem);
}

void IndexRegistry::set_undeleted(const std::string& target, const std::string& why) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(states_[target].undeleted, why) != why && !why.empty()) health_.note(target, why);
}

void IndexRegistry::count_audit_differences(const std::string& target, uint64_t count) {
  const std::scoped_lock lock{mutex_};
  audit_differences_[target] += count;
}

std::map<std::string, uint64_t> IndexRegistry::audit_differences() const {
  const std::scoped_lock lock{mutex_};
  return audit_differences_;
}

}  // namespace tailrace
