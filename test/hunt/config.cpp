#include "test/hunt/config.hpp"

#include <fmt/format.h>

namespace tailrace::test::hunt {
namespace {

// A JSON string is also one of TOML.
std::string toml_text(std::string_view key, const std::string& text) {
  return text.empty() ? "" : fmt::format("{} = {}\n", key, Json{Json::Kind::string, text}.dump());
}

std::string toml_list(std::string_view key, const Names& names) {
  return names.empty() ? "" : fmt::format("{} = ['{}']\n", key, fmt::join(names, "', '"));
}

std::string toml_on(const Join& join) {
  Names equations;
  for (size_t i = 0; i < join.outer.size(); ++i)
    equations.push_back(fmt::format("{} = '{}'", join.outer[i], join.inner[i]));
  return fmt::format("on = {{ {} }}", fmt::join(equations, ", "));
}

std::string toml_selection(const Selection& selection, const std::string& header) {
  auto text = toml_text("table", selection.join.table) + toml_list("columns", selection.columns) +
              toml_list("exclude", selection.exclude) + toml_text("where", selection.where) +
              toml_text("order_by", selection.order_by) + toml_text("query", selection.query) +
              toml_text("where_sql", selection.where_sql);
  for (const auto& [field, sql] : selection.computed) text += toml_text("computed." + field, sql);
  for (const auto& embed : selection.embeds) {
    text +=
        fmt::format("[[{}.embed]]\nfield = '{}'\nmany = {}\n{}\n", header, embed.name, embed.many, toml_on(embed.join));
    if (!embed.through.table.empty())
      text += fmt::format("through = {{ table = '{}', {} }}\n", embed.through.table, toml_on(embed.through));
    text += toml_selection(embed, header + ".embed");
  }
  return text;
}

}  // namespace

void configure(const Sandbox& box, const Scenario& scenario) {
  // With one shard, a wrong routing would still reach the document.
  write_file(box.folder / "shards.json", R"({"settings": {"number_of_shards": 2}})");
  Settings settings{.source = scenario.is_logical ? "mode = 'logical'" : ""};
  for (const auto& rule : scenario.rules) {
    settings.rules += "[[rule]]\n" + toml_text("index", box.index(rule.name)) + toml_list("id", rule.id) +
                      toml_text("id_prefix", rule.id_prefix) + toml_text("routing", rule.routing) +
                      toml_text("mapping", rule.routing.empty() ? "" : "shards.json") + toml_selection(rule, "rule");
  }
  box.configure(settings);
}

}  // namespace tailrace::test::hunt
