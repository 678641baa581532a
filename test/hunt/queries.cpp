#include "test/hunt/queries.hpp"

#include <fmt/format.h>

namespace tailrace::test::hunt {
namespace {

// The table's key, or a column whose equal values are spelled alike.
Names random_id(TableModel& table, Random& random) {
  const auto& column = random.pick(table.columns);
  const bool can_group = contains(" integer unsigned date year uuid ", ' ' + column.type->family + ' ');
  return can_group && random.percent(50) ? Names{column.name} : table.key;
}

Names lines_of(const Body& body, const Names& id, const Names& fields, bool groups) {
  const auto own = qualified(body.alias, id);
  Names lines{"SELECT " + comma_list(own)};
  for (const auto& field : fields) lines.push_back(", " + field);
  lines.push_back("FROM " + body.first);
  lines = lines + body.joins;
  lines.push_back(fmt::format("WHERE {} IS NOT NULL", own[0]));
  for (const auto& condition : body.conditions) lines.push_back("AND " + condition);
  if (groups) lines.push_back("GROUP BY " + comma_list(own));
  return lines;
}

Names random_select(TableModel& table, const Names& id, Fragments& fragments, Random& random) {
  const bool groups = id != table.key || random.percent(65);
  const auto field = [&](const std::string& value, const std::string& name) {
    return groups ? fmt::format("SUM({}) AS {}", value, name) : fmt::format("{} AS {}", value, name);
  };
  if (random.percent(85)) {
    const auto body = fragments.body(table, id, groups);
    Names fields;
    for (const auto& value : body.values) fields.push_back(field(value, fragments.new_name('k')));
    return lines_of(body, id, fields, groups);
  }
  // Each id is in one branch.
  Names lines;
  for (const auto* test : {"= 0", "<> 0"}) {
    auto body = fragments.body(table, id, groups);
    body.conditions.push_back(fmt::format("{} % 2 {}", fragments.digest(body.alias + '.' + id[0]), test));
    if (!lines.empty()) lines.push_back(random.one_of({"UNION ALL", "UNION"}));
    lines = lines + lines_of(body, id, {field(body.value(), "w")}, groups);
  }
  return lines;
}

}  // namespace

// A result does not tell the labels by which an enum sorts.
bool can_be_id(TableModel& table, const Names& columns) {
  return std::ranges::none_of(columns, [&](const std::string& name) {
    const auto& family = table.column(name).type->family;
    return family == "enum" || family == "set";
  });
}

std::string random_query_rule(const std::string& name, TableModel& table, Fragments& fragments, Random& random) {
  const auto id = random_id(table, random);
  table.key_is_needed = true;
  for (const auto& column : id) table.column(column).is_needed = true;
  const bool is_view = random.percent(30);
  fragments.begin(random.between(2, 4), is_view, true);
  auto lines = random_select(table, id, fragments, random);
  Names with;
  for (const auto& cte : fragments.ctes()) with.push_back(", " + cte);
  if (!with.empty()) lines = Names{"WITH unused AS (SELECT 1 AS w)"} + with + lines;

  const auto view = is_view ? fragments.new_name('v') : "";
  auto text = fmt::format("-- @rule {0}{1}{2}\n-- @id {0} {3}\n", name, is_view ? " " : "", view, comma_list(id));
  if (is_view) {
    fragments.add_view(view, lines);
  } else {
    for (const auto& line : lines) text += fmt::format("-- @query {} {}\n", name, line);
  }
  return text;
}

}  // namespace tailrace::test::hunt
