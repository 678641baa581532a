#pragma once

#include "lib/config/rule.hpp"
#include "lib/document/object_plan.hpp"
#include "lib/model/change.hpp"

namespace tailrace {

// What the rules take from one table.
struct TableUse {
  std::shared_ptr<const Table> table;
  bool fits = true;                   // False if a rule cannot be bound to the table as it is.
  std::set<std::string> columns;      // The columns that documents depend on.
  std::set<std::string> key_columns;  // The columns that tell which documents a row is in.
};

// Tells a source which tables and columns the rules need. It says nothing of indices.
class TableNeeds {
 public:
  virtual ~TableNeeds() = default;

  virtual std::vector<const Rule*> rules() const = 0;
  // The rules that make a document of each row of this table.
  virtual std::vector<const Rule*> rules_for(const TableName& table) const = 0;
  // An entry for each table whose changes matter. With Binding::strict, throws SetupError if a rule does not fit.
  virtual std::map<TableName, TableUse> uses(const Catalog& tables, Binding binding) const = 0;
};

}  // namespace tailrace
