#pragma once

#include <algorithm>
#include <mutex>

#include "lib/state/checkpoint.hpp"

namespace tailrace {

// What is known of each target: the index behind it, the tables in it, and why it may differ from them. Thread-safe.
class IndexRegistry {
 public:
  using States = std::map<std::string, IndexState>;

  explicit IndexRegistry(States stored) : states_{std::move(stored)} {}

  States all() const {
    const std::scoped_lock lock{mutex_};
    return states_;
  }
  IndexState of(const std::string& target) const {
    const std::scoped_lock lock{mutex_};
    const auto found = states_.find(target);
    return found == states_.end() ? IndexState{} : found->second;
  }
  std::optional<FollowedTable> find(const std::string& target, const TableName& table) const {
    const std::scoped_lock lock{mutex_};
    const auto state = states_.find(target);
    if (state == states_.end() || !state->second.tables.contains(table)) return std::nullopt;
    return state->second.tables.at(table);
  }
  // Whether no table is enlisted anywhere.
  bool is_empty() const {
    const std::scoped_lock lock{mutex_};
    return std::ranges::all_of(states_, [](const auto& entry) { return entry.second.tables.empty(); });
  }
  bool knows(const std::string& target) const {
    const std::scoped_lock lock{mutex_};
    return states_.contains(target);
  }
  std::vector<TableName> tables_of(const std::string& target) const {
    std::vector<TableName> tables;
    for (const auto& [name, enlisted] : of(target).tables) tables.push_back(name);
    return tables;
  }

  // Calls `change(IndexState&)` under the lock.
  decltype(auto) update(const std::string& target, auto&& change) {
    const std::scoped_lock lock{mutex_};
    return change(states_[target]);
  }
  void erase(const std::string& target) {
    const std::scoped_lock lock{mutex_};
    states_.erase(target);
  }

 private:
  mutable std::mutex mutex_;
  States states_;
};

}  // namespace tailrace
