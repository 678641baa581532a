#include "lib/config/rule.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "lib/config/section.hpp"
#include "lib/config/values.hpp"

namespace tailrace {

std::string Origin::at(std::string_view key) const {
  if (line == 0) return file;
  const auto found = key_lines.find(key);
  return file + ":" + std::to_string(found == key_lines.end() ? line : found->second);
}

bool NameMatcher::matches(std::string_view name) const {
  return pattern ? RE2::FullMatch({name.data(), name.size()}, *pattern) : name == text;
}

bool Shape::has_sql() const {
  return !where_sql.empty() || std::ranges::any_of(computed, [](const Computed& field) { return !field.sql.empty(); });
}

bool Rule::matches(const TableName& name) const {
  return (database.text.empty() || database.matches(name.database)) && table.matches(name.table) &&
         std::ranges::count(except_tables, name.table) == 0;
}

std::string index_for(const Rule& rule, const TableName& table) {
  if (!rule.index.empty()) return rule.index;
  return config::about(rule.origin.at() + ": the table " + table.text(),
                       [&] { return config::checked_index_name(lower_case(table.table)); });
}

bool is_family(const std::vector<const Rule*>& rules) {
  return std::ranges::any_of(rules, [](const Rule* rule) { return rule->family.has_value(); });
}

bool has_routing(const std::vector<const Rule*>& rules) {
  return std::ranges::any_of(rules, [](const Rule* rule) { return !rule->routing.empty() || rule->join; });
}

bool ignores(const std::vector<const Rule*>& rules, const std::string& member) {
  return std::ranges::any_of(rules, [&](const Rule* rule) {
    return rule->family && rule->family->ignores(member) && rule->family->pattern.fits(member);
  });
}

TableName resolve(const TableName& related, const TableName& root) {
  return {related.database.empty() ? root.database : related.database, related.table};
}

std::set<TableName> related_tables(const Shape& shape, const TableName& root) {
  std::set<TableName> tables;
  for (const Embed& embed : shape.embeds) {
    tables.insert(resolve(embed.table, root));
    if (embed.through) tables.insert(resolve(embed.through->table, root));
    tables.merge(related_tables(embed, root));
  }
  return tables;
}

std::string expand_id_prefix(std::string_view prefix, const TableName& table) {
  std::string expanded;
  const auto fill = [&](std::string_view placeholder, const std::string& value) {
    if (!prefix.starts_with(placeholder)) return false;
    prefix.remove_prefix(placeholder.size());
    expanded += value;
    return true;
  };
  while (!prefix.empty()) {
    if (fill("{table}", table.table) || fill("{database}", table.database)) continue;
    expanded += prefix.front();
    prefix.remove_prefix(1);
  }
  return expanded;
}

}  // namespace tailrace
