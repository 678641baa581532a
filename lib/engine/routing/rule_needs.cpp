#include "lib/engine/routing/rule_needs.hpp"

#include "lib/engine/routing/router.hpp"

namespace tailrace {
namespace {

TableUse use_of(std::shared_ptr<const Table> used, const std::vector<Router::Use>& uses) {
  TableUse result{std::move(used)};
  const Table& table = *result.table;
  Places keys = table.row_key() != nullptr ? table.places(*table.row_key()) : Places{};
  for (const Router::Use& use : uses) {
    result.fits &= use.plan != nullptr;
    if (use.plan == nullptr) continue;
    result.columns.insert(use.columns.begin(), use.columns.end());
    if (use.is_root) keys = union_of(union_of(keys, use.plan->key()), use.plan->address_columns());
    for (const Dependency& dependency : use.plan->dependencies()) {
      if (dependency.table->name == table.name) keys = union_of(keys, dependency.inner);
    }
  }
  for (std::string& name : names_of(table, keys)) result.key_columns.insert(std::move(name));
  return result;
}

}  // namespace

std::map<TableName, TableUse> RuleNeeds::uses(const Catalog& tables, Binding binding) const {
  Router router{layout_, tables};
  std::map<TableName, TableUse> uses;
  for (const auto& [name, table] : tables) {
    for (const Route& route : layout_.routes_from(name)) {
      if (binding == Binding::strict && !route.rule->skips(*table))
        std::ignore = RoutePlan{route, finder_of(tables), layout_.timezone(), binding};
    }
    if (!table->derivation && router.find(name) != nullptr) uses[name] = use_of(table, router.uses_of(name));
  }
  return uses;
}

}  // namespace tailrace
