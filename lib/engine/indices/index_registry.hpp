#pragma once

#include <mutex>
#include <optional>

#include "lib/base/health.hpp"
#include "lib/model/index_state.hpp"

namespace tailrace {

// What is known of each target: the index behind it, the tables in it, and why it may differ from them. Thread-safe.
class IndexRegistry {
 public:
  IndexRegistry(IndexStates stored, Health& health) : health_{health}, states_{std::move(stored)} {}

  IndexStates all() const;
  IndexState of(const std::string& target) const;
  bool knows(const std::string& target) const;
  bool is_unconfirmed(const std::string& target) const;
  std::optional<FollowedTable> find(const std::string& target, const TableName& table) const;
  std::vector<TableName> tables_of(const std::string& target) const;

  // The tables of all targets.
  std::set<TableName> tables() const;

  // Calls `change(IndexState&)` under the lock.
  decltype(auto) update(const std::string& target, auto&& change) {
    const std::scoped_lock lock{mutex_};
    return change(states_[target]);
  }
  void erase(const std::string& target);

  // Records, and logs once, that the index differs in a way that tailrace will not repair by itself.
  void declare_drift(const std::string& target, const std::string& why);
  uint64_t drifts_declared(const std::string& target);
  // `declared` is an earlier result of drifts_declared(). If more drift was declared since, this does nothing, because
  // the pass that was under way may have missed it.
  void clear_drift(const std::string& target, uint64_t declared);
  // Records why a table's documents are not kept up to date. An empty `problem` clears the record.
  void set_problem(const std::string& target, const TableName& table, const std::string& problem);
  // Records why a sweep left documents that no row makes. An empty reason says that it left none.
  void set_undeleted(const std::string& target, const std::string& why);
  void count_audit_differences(const std::string& target, uint64_t count);
  // By target, how many wrong documents the audits of this process have found.
  std::map<std::string, uint64_t> audit_differences() const;

 private:
  Health& health_;
  mutable std::mutex mutex_;
  IndexStates states_;
  std::map<std::string, uint64_t> drifts_declared_;
  std::map<std::string, uint64_t> audit_differences_;
};

}  // namespace tailrace
