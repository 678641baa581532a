#include "lib/source/survey.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/errors.hpp"
#include "lib/base/log.hpp"
#include "lib/base/nearest.hpp"
#include "lib/config/wildcards.hpp"

namespace tailrace {
namespace {

void warn_of_unnameable_tables(const TableNeeds& needs, const std::vector<TableName>& names) {
  auto patterns = needs.rules();
  std::erase_if(patterns, [](const Rule* rule) { return !rule->table.pattern; });
  for (const TableName& name : names) {
    if (std::ranges::any_of(patterns, [&](const Rule* rule) { return rule->matches(name); }) &&
        needs.rules_for(name).empty()) {
      log::warning("{} is left out, as no index can have its name; give it a rule with an `index`", name.text());
    }
  }
}

}  // namespace

Catalog select_tables(const TableNeeds& needs, const std::vector<TableName>& names, const TableFinder& find,
                      bool cascades) {
  std::vector<TableName> open;
  for (const TableName& name : names) {
    for (const Rule* rule : needs.rules_for(name)) {
      open.push_back(name);
      std::ranges::copy(related_tables(*rule, name), std::back_inserter(open));
    }
  }
  Catalog tables;
  while (!open.empty()) {
    const TableName name = std::move(open.back());
    open.pop_back();
    if (tables.contains(name)) continue;
    const auto table = find(name);
    if (!table) continue;
    tables[name] = table;
    for (const ForeignKey& key : table->foreign_keys) {
      if (cascades && key.passes_changes_on()) open.push_back(key.parent);
    }
  }
  return tables;
}

Catalog survey(const TableNeeds& needs, Database& database, bool cascades) {
  const auto describe = [&](const TableName& name) {
    auto table = database.describe(name);
    return table ? std::make_shared<const Table>(std::move(*table)) : nullptr;
  };
  return select_tables(needs, database.list_tables(), describe, cascades);
}

SetupError nothing_matches(const Rule& rule) {
  return {fmt::format("{}: this user can see no such table in the database {}", rule.origin.at("table_pattern"),
                      rule.database.text),
          wildcard_advice(rule).value_or(
              "unless the tables are yet to come, correct the names, or GRANT SELECT on the tables")};
}

void require_named_tables(const TableNeeds& needs, const Catalog& tables, const std::set<TableName>& followed,
                          Database& database) {
  const auto visible = database.list_tables();
  warn_of_unnameable_tables(needs, visible);
  std::set<TableName> names = followed;
  for (const auto& [name, table] : tables) names.insert(name);
  for (const Rule* rule : needs.rules()) {
    if (names.contains({rule->database.text, rule->table.text}) ||
        std::ranges::any_of(names, [&](const TableName& name) { return rule->matches(name); }))
      continue;
    if (rule->table.pattern) {
      log::warning("{}", nothing_matches(*rule).what());
      continue;
    }
    std::vector<std::string> others;
    for (const TableName& name : visible) {
      if (rule->database.matches(name.database)) others.push_back(name.table);
    }
    const auto guess = did_you_mean(rule->table.text, others);
    throw SetupError{
        fmt::format("{}: there is no table {}.{} that this user can see", rule->origin.at("table"), rule->database.text,
                    rule->table.text),
        wildcard_advice(*rule).value_or(guess.empty() ? "correct the name, or GRANT SELECT on the table" : guess)};
  }
}

}  // namespace tailrace
