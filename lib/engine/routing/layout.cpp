#include "lib/engine/routing/layout.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/digest.hpp"
#include "lib/base/errors.hpp"
#include "lib/document/fingerprint.hpp"
#include "lib/model/inputs.hpp"

namespace tailrace {
namespace {

// The positions that are listed under this name or under the empty one, in ascending order.
Places places_under(const std::map<std::string, Places>& places, const std::string& name) {
  const auto under = [&](const std::string& key) { return places.contains(key) ? places.at(key) : Places{}; };
  return union_of(under(name), under(""));
}

// A pattern skips a table whose name is not a valid index name, such as the _t_gho of an online schema change.
std::optional<std::string> index_if_any(const Rule& rule, const TableName& table) {
  if (!rule.matches(table) || (rule.table.pattern && is_made_up(table))) return std::nullopt;
  try {
    return index_for(rule, table);
  } catch (const SetupError&) {
    if (rule.table.pattern) return std::nullopt;
    throw;
  }
}

}  // namespace

Layout::Layout(const Config& config, Targets& targets, Exclusions* exclusions)
    : config_{&config}, targets_{&targets}, exclusions_{exclusions} {
  assign();
}

void Layout::build(const std::string& generation, const Config& config) {
  generations_[generation] = &config;
  expected_.clear();
  assign();
}

void Layout::abandon(const std::string& generation) {
  generations_.erase(generation);
  assign();
}

void Layout::promote(const std::string& generation) {
  promoted_[alias_of(generation)] = generations_.at(generation);
  abandon(generation);
}

bool Layout::is_being_replaced(const std::string& alias) const {
  return alias == expected_ ||
         std::ranges::any_of(generations_, [&](const auto& entry) { return alias_of(entry.first) == alias; });
}

void Layout::assign() {
  Assignments made;
  const auto add_rules = [&](const Config& config, const std::string& only, const std::string& target) {
    for (const Rule& rule : config.rules) {
      made.by_table[rule.table.pattern ? "" : rule.table.text].push_back(made.all.size());
      made.by_index[rule.index].push_back(made.all.size());
      made.all.push_back({&rule, only, target});
    }
  };
  add_rules(*config_, "", "");
  for (const auto& [alias, config] : promoted_) add_rules(*config, alias, alias);
  for (const auto& [generation, config] : generations_) add_rules(*config, alias_of(generation), generation);
  assignments_ = std::make_shared<const Assignments>(std::move(made));
}

std::vector<Route> Layout::routes_from(const TableName& table) const {
  std::vector<Route> routes;
  for (const size_t place : places_under(assignments_->by_table, table.table)) {
    const auto& [rule, only, target] = assignments_->all[place];
    const auto index = index_if_any(*rule, table);
    if (!index || (only.empty() ? promoted_.contains(*index) : *index != only)) continue;
    routes.push_back({rule, &(*targets_)[only.empty() ? *index : target], table, exclusions_});
  }
  return routes;
}

std::vector<Route> Layout::routes_from(const TableName& table, const std::string& target) const {
  auto routes = routes_from(table);
  std::erase_if(routes, [&](const Route& route) { return route.target->name != target; });
  return routes;
}

std::vector<const Rule*> Layout::rules_for(const TableName& table) const {
  std::vector<const Rule*> rules;
  for (const Route& route : routes_from(table)) rules.push_back(route.rule);
  return rules;
}

std::vector<const Rule*> Layout::rules_of(const std::string& target) const {
  const bool claimed = promoted_.contains(target) || is_generation(target);
  const std::string index = is_generation(target) ? alias_of(target) : target;
  std::vector<const Rule*> rules;
  for (const size_t place : places_under(assignments_->by_index, index)) {
    const Assignment& assignment = assignments_->all[place];
    if (assignment.target == (claimed ? target : "")) rules.push_back(assignment.rule);
  }
  return rules;
}

std::vector<const Rule*> Layout::rules() const {
  std::vector<const Rule*> rules;
  for (const auto& [rule, only, target] : assignments_->all) {
    if (only.empty() ? !promoted_.contains(rule->index) : rule->index == only) rules.push_back(rule);
  }
  return rules;
}

std::string Layout::fingerprint() const {
  std::string all;
  for (const auto& [rule, only, target] : assignments_->all) all += target + tailrace::fingerprint(*rule, timezone());
  return sha256_hex(all).substr(0, 16);
}

}  // namespace tailrace
