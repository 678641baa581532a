#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "lib/config/config.hpp"
#include "lib/model/actions.hpp"

namespace tailrace {

class Exclusions;

// Gives each name one Target, which lasts as long as this does. Thread-safe.
class Targets {
 public:
  Target& operator[](const std::string& name) {
    const std::scoped_lock lock{mutex_};
    return targets_.try_emplace(name, name).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Target> targets_;
};

// A rule at work: the rows of one table go to one target.
struct Route {
  const Rule* rule;
  Target* target;
  TableName table;
  Exclusions* exclusions = nullptr;

  // An embed's or a link's table, with its database filled in.
  TableName resolve(const TableName& related) const {
    return {related.database.empty() ? table.database : related.database, related.table};
  }
  // The tables of its embeds and their links.
  std::set<TableName> related() const;
};

// "films-000002" and back.
std::string generation_name(const std::string& alias, unsigned number);
std::string alias_of(const std::string& generation);

// Which rules send which tables where. A reindex makes a changed copy.
class Layout {
 public:
  Layout(const Config& config, Targets& targets, Exclusions* exclusions = nullptr)
      : config_{&config}, targets_{&targets}, exclusions_{exclusions} {}

  // Feeds a new generation beside its alias, by the rules that `config`, which must outlast this, has for the alias.
  void build(const std::string& generation, const Config& config) {
    generations_[generation] = &config;
    expected_.clear();
  }
  // The alias now stands for the generation, and takes over its rules.
  void promote(const std::string& generation);
  void abandon(const std::string& generation) { generations_.erase(generation); }
  // A generation is about to be built for the alias.
  void expect_generation(const std::string& alias) { expected_ = alias; }
  bool is_generation(const std::string& target) const { return generations_.contains(target); }
  bool is_being_replaced(const std::string& alias) const;

  std::vector<Route> routes_from(const TableName& table) const;
  std::vector<Route> routes_from(const TableName& table, const std::string& target) const;
  // The rules that can send rows to a target.
  std::vector<const Rule*> rules_of(const std::string& target) const;
  std::vector<const Rule*> rules() const;
  const std::string& timezone() const { return config_->source.timezone; }
  // Changes with any rule.
  std::string fingerprint() const;

 private:
  // Calls `visit(rule, index, target)` for each rule in force. An empty `index` stands for all that no one claims.
  void each_rule(auto&& visit) const;

  const Config* config_;
  Targets* targets_;
  Exclusions* exclusions_;
  std::map<std::string, const Config*> generations_;
  std::map<std::string, const Config*> promoted_;  // By alias.
  std::string expected_;
};

}  // namespace tailrace
