#pragma once

#include "lib/model/inputs.hpp"
#include "lib/source/database.hpp"

namespace tailrace {

// Asks the server for today's definitions of stored tables, and of the derived tables that rules read. It remembers
// each answer. A mistake in a rule's SQL is not thrown, but kept as the derivation's refusal.
class Describer {
 public:
  // Gives the rules that make a document of each row of a table.
  using RuleFinder = std::function<std::vector<const Rule*>(const TableName&)>;

  Describer(Database& database, RuleFinder rules_for) : database_{database}, rules_for_{std::move(rules_for)} {}

  Database& database() { return database_; }

  // All stored tables, and the queries and views of these rules.
  std::vector<TableName> list(const std::vector<const Rule*>& rules);
  // Returns null if there is no stored table of this name.
  std::shared_ptr<const Table> stored(const TableName& name);
  // Returns null unless the name is that of some rule's query or view, or is made up for this rule's SQL.
  std::shared_ptr<const Table> derived(const TableName& name, const Rule& rule, const TableName& root);
  std::shared_ptr<const Table> describe(const TableName& name, const Rule& rule, const TableName& root);

 private:
  std::shared_ptr<const Table> query_or_view(const TableName& name);
  std::shared_ptr<const Table> stored_or_view(const TableName& name);

  Database& database_;
  const RuleFinder rules_for_;
  Catalog stored_;  // Both also hold the names that were not found, as null.
  Catalog derived_;
};

}  // namespace tailrace
