#include "lib/engine/routing/layout.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/digest.hpp"
#include "lib/base/errors.hpp"
#include "lib/document/fingerprint.hpp"

namespace tailrace {
namespace {

void collect_related(const Route& route, const Shape& shape, std::set<TableName>& tables) {
  for (const Embed& embed : shape.embeds) {
    tables.insert(route.resolve(embed.table));
    if (embed.through) tables.insert(route.resolve(embed.through->table));
    collect_related(route, embed, tables);
  }
}

// A pattern passes over a table whose name no index can have, such as the _t_gho of an online schema change.
std::optional<std::string> index_if_any(const Rule& rule, const TableName& table) {
  if (!rule.matches(table)) return std::nullopt;
  try {
    return index_for(rule, table);
  } catch (const SetupError&) {
    if (rule.table.pattern) return std::nullopt;
    throw;
  }
}

}  // namespace

std::set<TableName> Route::related() const {
  std::set<TableName> tables;
  collect_related(*this, *rule, tables);
  return tables;
}

std::string generation_name(const std::string& alias, unsigned number) {
  return fmt::format("{}-{:06}", alias, number);
}

std::string alias_of(const std::string& generation) { return generation.substr(0, generation.rfind('-')); }

void Layout::promote(const std::string& generation) {
  promoted_[alias_of(generation)] = generations_.at(generation);
  generations_.erase(generation);
}

bool Layout::is_being_replaced(const std::string& alias) const {
  return alias == expected_ ||
         std::ranges::any_of(generations_, [&](const auto& entry) { return alias_of(entry.first) == alias; });
}

void Layout::each_rule(auto&& visit) const {
  for (const Rule& rule : config_->rules) visit(rule, std::string{}, std::string{});
  for (const auto& [alias, config] : promoted_) {
    for (const Rule& rule : config->rules) visit(rule, alias, alias);
  }
  for (const auto& [generation, config] : generations_) {
    for (const Rule& rule : config->rules) visit(rule, alias_of(generation), generation);
  }
}

std::vector<Route> Layout::routes_from(const TableName& table) const {
  std::vector<Route> routes;
  each_rule([&](const Rule& rule, const std::string& only, const std::string& target) {
    const auto index = index_if_any(rule, table);
    if (!index || (only.empty() ? promoted_.contains(*index) : *index != only)) return;
    routes.push_back({&rule, &(*targets_)[only.empty() ? *index : target], table, exclusions_});
  });
  return routes;
}

std::vector<Route> Layout::routes_from(const TableName& table, const std::string& target) const {
  auto routes = routes_from(table);
  std::erase_if(routes, [&](const Route& route) { return route.target->name != target; });
  return routes;
}

std::vector<const Rule*> Layout::rules_of(const std::string& target) const {
  const bool claimed = promoted_.contains(target) || is_generation(target);
  const std::string index = is_generation(target) ? alias_of(target) : target;
  std::vector<const Rule*> rules;
  each_rule([&](const Rule& rule, const std::string&, const std::string& its_target) {
    if (its_target == (claimed ? target : "") && (rule.index.empty() || rule.index == index)) rules.push_back(&rule);
  });
  return rules;
}

std::vector<const Rule*> Layout::rules() const {
  std::vector<const Rule*> rules;
  each_rule([&](const Rule& rule, const std::string& only, const std::string&) {
    if (only.empty() ? !promoted_.contains(rule.index) : rule.index == only) rules.push_back(&rule);
  });
  return rules;
}

std::string Layout::fingerprint() const {
  std::string all;
  each_rule([&](const Rule& rule, const std::string&, const std::string& target) {
    all += target + tailrace::fingerprint(rule, timezone());
  });
  return sha256_hex(all).substr(0, 16);
}

}  // namespace tailrace
