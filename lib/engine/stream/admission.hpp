#pragma once

#include "lib/engine/indices/index_manager.hpp"
#include "lib/source/receiver.hpp"

namespace tailrace {

// Compares the tables that a source has with those that the indices are known to hold, and queues the jobs that close
// the difference. It runs on the feed's thread.
class Admission {
 public:
  Admission(const Layout& layout, IndexRegistry& registry, IndexManager& indices, Repairs& repairs, JobQueue& jobs,
            Backlogs& backlogs, Health& health, std::stop_token stop);

  // See Receiver::follow.
  void follow(const Catalog& tables, Receiver::Newcomers newcomers, Binding binding);
  // Maps the fields of these plans, which share a target, before their first document. Waits while the sink is down.
  void prepare(const std::vector<const RoutePlan*>& plans, Binding binding);
  // Forgets which tables the indices hold.
  void start_over();

  // Whether the job has to read this table. It need not if the table has yet to get its backfill. Nor does it rewrite
  // an index under new rules if a reindex is about to replace that index, unless rows were deleted.
  bool is_worth_doing(const Job& job, const TableName& table) const;

 private:
  struct TargetTables;

  std::string fingerprint_of(const std::vector<Route>& routes) const;
  std::map<std::string, TargetTables> bind(const Catalog& tables, Binding binding) const;
  void admit(const std::string& target, const TargetTables& its_tables, Receiver::Newcomers newcomers);
  void remove_absent(const Catalog& tables);
  void set_unconfirmed(const std::string& target);

  const Layout& layout_;
  IndexRegistry& registry_;
  IndexManager& indices_;
  Repairs& repairs_;
  JobQueue& jobs_;
  Backlogs& backlogs_;
  Health& health_;
  const std::stop_token stop_;
};

}  // namespace tailrace
