#include "lib/source/describer.hpp"

#include "lib/source/derived_tables.hpp"

namespace tailrace {

std::vector<TableName> Describer::list(const std::vector<const Rule*>& rules) {
  auto names = database_.list_tables();
  std::set<TableName> listed{names.begin(), names.end()};
  for (const Rule* rule : rules) {
    const TableName name{rule->database.text, rule->table.text};
    if (rule->table.pattern || rule->database.pattern || !listed.insert(name).second) continue;
    if (!rule->query.empty() || database_.describe_view(name)) names.push_back(name);
  }
  return names;
}

std::shared_ptr<const Table> Describer::stored(const TableName& name) {
  if (const auto found = stored_.find(name); found != stored_.end()) return found->second;
  auto table = is_made_up(name) ? std::nullopt : database_.describe(name);
  return stored_[name] = table ? std::make_shared<const Table>(std::move(*table)) : nullptr;
}

// If several rules name one view, the first one's `id` is its key.
std::shared_ptr<const Table> Describer::query_or_view(const TableName& name) {
  if (const auto found = derived_.find(name); found != derived_.end()) return found->second;
  const auto rules = rules_for_(name);
  const auto rule = std::ranges::find_if(rules, [](const Rule* each) { return !each->table.pattern; });
  if (rule == rules.end() || ((*rule)->query.empty() && !database_.describe_view(name)))
    return derived_[name] = nullptr;
  return derived_[name] = derive_rows(database_, **rule, name, [this](const TableName& of) { return stored(of); });
}

std::shared_ptr<const Table> Describer::stored_or_view(const TableName& name) {
  const auto table = stored(name);
  return table ? table : query_or_view(name);
}

std::shared_ptr<const Table> Describer::derived(const TableName& name, const Rule& rule, const TableName& root) {
  if (const auto found = derived_.find(name); found != derived_.end()) return found->second;
  const std::string& scope = scope_of(rule, root);
  const TableFinder find = [this](const TableName& of) { return stored(of); };
  std::shared_ptr<const Table> made;
  each_shape(rule, root, [&](const Shape& shape, const TableName& of) {
    if (made || !shape.has_sql() || name_of_expressions(shape, of, scope) != name) return;
    if (const auto table = stored_or_view(of)) made = derive_expressions(database_, shape, *table, scope, find);
  });
  for (const WatchedTable& watch : rule.watches) {
    const TableName of = resolve(watch.table, root);
    if (made || name_of_ids(watch, of, scope) != name) continue;
    if (const auto table = stored(of)) made = derive_ids(database_, watch, *table, scope);
  }
  return made ? derived_[name] = made : query_or_view(name);
}

std::shared_ptr<const Table> Describer::describe(const TableName& name, const Rule& rule, const TableName& root) {
  const auto table = stored(name);
  return table ? table : derived(name, rule, root);
}

}  // namespace tailrace
