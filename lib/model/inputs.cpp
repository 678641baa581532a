#include "lib/model/inputs.hpp"

#include <fmt/core.h>

#include "lib/base/digest.hpp"
#include "protocol/query/derivation.hpp"

namespace tailrace {
namespace {

constexpr size_t kDigestSize = 8;

TableName made_up(const TableName& table, const std::string& content) {
  return {table.database, fmt::format("{}#{}", table.table, sha256_hex(content).substr(0, kDigestSize))};
}

void visit_embeds(const Shape& shape, const TableName& root, const auto& visit) {
  for (const Embed& embed : shape.embeds) {
    visit(embed, resolve(embed.table, root));
    visit_embeds(embed, root, visit);
  }
}

}  // namespace

const std::string& scope_of(const Rule& rule, const TableName& root) {
  return rule.query.empty() ? root.database : rule.query_database;
}

TableName name_of_expressions(const Shape& shape, const TableName& table, const std::string& scope) {
  std::string content = fmt::format("expressions\n{}\n{}", scope, shape.where_sql);
  for (const Computed& field : shape.computed) {
    if (!field.sql.empty()) content += fmt::format("\n{}\n{}", field.column, field.sql);
  }
  return made_up(table, content);
}

TableName name_of_ids(const WatchedTable& watch, const TableName& table, const std::string& scope) {
  return made_up(table, fmt::format("ids\n{}\n{}", scope, watch.ids));
}

bool is_made_up(const TableName& name) {
  const size_t mark = name.table.find_last_not_of("0123456789abcdef");
  return mark != std::string::npos && name.table[mark] == '#' && name.table.size() - mark == kDigestSize + 1;
}

void each_shape(const Rule& rule, const TableName& root,
                const std::function<void(const Shape&, const TableName&)>& visit) {
  visit(rule, root);
  visit_embeds(rule, root, visit);
}

std::set<TableName> inputs_of(const Rule& rule, const TableName& root, const TableFinder& find) {
  std::set<TableName> named = related_tables(rule, root);
  const std::string& scope = scope_of(rule, root);
  each_shape(rule, root, [&](const Shape& shape, const TableName& table) {
    if (shape.has_sql()) named.insert(name_of_expressions(shape, table, scope));
  });
  for (const WatchedTable& watch : rule.watches) {
    const TableName table = resolve(watch.table, root);
    named.insert({table, name_of_ids(watch, table, scope)});
  }

  std::set<TableName> inputs = named;
  named.insert(root);
  for (const TableName& name : named) {
    const auto table = find(name);
    if (!table || !table->derivation) continue;
    for (const TableName& relation : table->derivation->relations) {
      find(relation);
      inputs.insert(relation);
    }
    inputs.insert(table->derivation->stored_functions.begin(), table->derivation->stored_functions.end());
  }
  return inputs;
}

}  // namespace tailrace
