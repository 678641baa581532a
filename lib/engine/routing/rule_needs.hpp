#pragma once

#include "lib/engine/routing/layout.hpp"
#include "lib/source/table_needs.hpp"

namespace tailrace {

// Presents a layout to a source, which needs to know only the tables and columns that are used.
class RuleNeeds final : public TableNeeds {
 public:
  explicit RuleNeeds(const Layout& layout) : layout_{layout} {}

  std::vector<const Rule*> rules() const override { return layout_.rules(); }
  std::vector<const Rule*> rules_for(const TableName& table) const override { return layout_.rules_for(table); }
  std::map<TableName, TableUse> uses(const Catalog& tables, Binding binding) const override;

 private:
  const Layout& layout_;
};

}  // namespace tailrace
