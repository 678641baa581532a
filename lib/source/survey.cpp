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

Describer describer_for(const TableNeeds& needs, Database& database) {
  return {database, [&needs](const TableName& name) { return needs.rules_for(name); }};
}

Catalog select_tables(const TableNeeds& needs, const std::vector<TableName>& names, Describer& describer, bool cascades,
                      const TableFinder& stored) {
  Catalog tables;
  const TableFinder add_stored = [&](const TableName& name) {
    if (const auto known = tables.find(name); known != tables.end()) return known->second;
    auto table = stored && !is_made_up(name) ? stored(name) : describer.stored(name);
    if (!table) return table;
    tables[name] = table;
    for (const ForeignKey& key : table->foreign_keys) {
      if (cascades && key.passes_changes_on()) add_stored(key.parent);
    }
    return table;
  };
  for (const TableName& root : names) {
    for (const Rule* rule : needs.rules_for(root)) {
      inputs_of(*rule, root, [&](const TableName& name) {
        auto table = add_stored(name);
        if (!table && (table = describer.derived(name, *rule, root))) tables[name] = table;
        return table;
      });
    }
  }
  return tables;
}

Catalog survey(const TableNeeds& needs, Database& database, bool cascades) {
  Describer describer = describer_for(needs, database);
  return select_tables(needs, describer.list(needs.rules()), describer, cascades);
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
