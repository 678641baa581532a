#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "lib/config/config.hpp"
#include "lib/model/actions.hpp"
#include "lib/model/index_state.hpp"

namespace tailrace {

class Exclusions;

// Gives each name one Target, which lives as long as this object. Thread-safe.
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

// A rule applied to one table, whose rows go to one target.
struct Route {
  const Rule* rule;
  Target* target;
  TableName table;
  Exclusions* exclusions = nullptr;
};

// Tells which rules send which tables to which targets. A reindex makes a changed copy.
class Layout {
 public:
  Layout(const Config& config, Targets& targets, Exclusions* exclusions = nullptr);

  // Adds a new generation beside its alias, with the rules that `config` has for the alias. `config` must outlive this.
  void build(const std::string& generation, const Config& config);
  // The alias now stands for the generation, and takes over its rules.
  void promote(const std::string& generation);
  void abandon(const std::string& generation);
  // A generation is about to be built for the alias.
  void expect_generation(const std::string& alias) { expected_ = alias; }
  bool is_generation(const std::string& target) const { return generations_.contains(target); }
  bool is_being_replaced(const std::string& alias) const;

  std::vector<Route> routes_from(const TableName& table) const;
  std::vector<Route> routes_from(const TableName& table, const std::string& target) const;
  std::vector<const Rule*> rules_for(const TableName& table) const;
  // The rules that can send rows to a target.
  std::vector<const Rule*> rules_of(const std::string& target) const;
  std::vector<const Rule*> rules() const;
  const SourceConfig& source() const { return config_->source; }
  const std::string& timezone() const { return config_->source.timezone; }
  // Changes if any rule changes.
  std::string fingerprint() const;

 private:
  // A rule in force. If `only` is set, the rule comes from the config of a reindex, and counts only for that alias.
  struct Assignment {
    const Rule* rule;
    std::string only;
    std::string target;
  };

  // The rules, indexed by name. With thousands of rules, trying each on each table would take too long.
  struct Assignments {
    std::vector<Assignment> all;
    // Positions in `all`. The empty name holds the rules that may match any name.
    std::map<std::string, std::vector<size_t>> by_table;
    std::map<std::string, std::vector<size_t>> by_index;
  };

  void assign();

  const Config* config_;
  Targets* targets_;
  Exclusions* exclusions_;
  std::map<std::string, const Config*> generations_;
  std::map<std::string, const Config*> promoted_;  // By alias.
  std::string expected_;
  std::shared_ptr<const Assignments> assignments_;
};

}  // namespace tailrace
