#include "lib/document/fingerprint.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/digest.hpp"

namespace tailrace {
namespace {

// Writes settings as unambiguous text. A setting at its default adds nothing, so that a release can add settings.
class Description {
 public:
  void add(std::string_view key, std::string_view value) {
    if (!value.empty()) text_ += fmt::format("{}={}:{};", key, value.size(), value);
  }
  void add_flag(std::string_view key, bool set) { add(key, set ? "1" : ""); }
  void add_list(std::string_view key, const std::vector<std::string>& values) {
    for (const std::string& value : values) add(key, value);
  }
  void add_set(std::string_view key, std::vector<std::string> values) {
    std::ranges::sort(values);
    add_list(key, values);
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// By name, since the numbers of an enum may change.
std::string_view name_of(FieldType type) {
  switch (type) {
    case FieldType::list: return "list";
    case FieldType::boolean: return "boolean";
    case FieldType::json:
    case FieldType::object: return "json";  // The two differ only in the mapping.
    case FieldType::string: return "string";
    case FieldType::uuid: return "uuid";
    case FieldType::hex: return "hex";
    case FieldType::epoch_seconds: return "epoch_seconds";
    case FieldType::epoch_millis: return "epoch_millis";
    case FieldType::natural: break;
  }
  return {};
}

std::string describe(const Field& field) {
  if (field.as.empty() && field.type == FieldType::natural) return {};
  Description description;
  description.add("column", field.column);
  description.add("as", field.as);
  description.add("type", name_of(field.type));
  description.add("separator", field.separator == "," ? "" : field.separator);
  return description.text();
}

std::string describe(const Computed& field) {
  Description description;
  description.add("name", field.column);
  description.add("sql", field.sql);
  description.add("value", field.value);
  description.add("form", describe(static_cast<const Field&>(field)));
  return description.text();
}

std::string describe(const TableName& table, const JoinColumns& on) {
  Description description;
  description.add("database", table.database);
  description.add("table", table.table);
  JoinColumns pairs = on;
  std::ranges::sort(pairs);
  for (const auto& [outer, inner] : pairs) description.add_list("on", {outer, inner});
  return description.text();
}

Description describe_shape(const Shape& shape);

std::string describe(const Embed& embed) {
  Description description = describe_shape(embed);
  description.add("field", embed.field);
  description.add("from", describe(embed.table, embed.on));
  if (embed.through) description.add("through", describe(embed.through->table, embed.through->on));
  if (embed.through) description.add("through_where", embed.through->where);
  description.add_flag("many", embed.many);
  description.add("pluck", embed.pluck);
  description.add("limit", embed.limit == SIZE_MAX ? "" : std::to_string(embed.limit));
  for (const Ordering& ordering : embed.order_by)
    description.add(ordering.descending ? "desc" : "asc", ordering.column);
  return description.text();
}

Description describe_shape(const Shape& shape) {
  Description description;
  description.add_set("columns", shape.columns);
  description.add_set("exclude", shape.exclude);
  std::vector<std::string> fields;
  fields.reserve(shape.fields.size());
  for (const Field& field : shape.fields) fields.push_back(describe(field));
  description.add_set("fields", std::move(fields));
  description.add("where", shape.where);
  description.add("where_sql", shape.where_sql);
  for (const Computed& field : shape.computed) description.add("computed", describe(field));
  for (const Embed& embed : shape.embeds) description.add("embed", describe(embed));
  return description;
}

}  // namespace

std::string fingerprint(const Rule& rule, const std::string& timezone) {
  Description description = describe_shape(rule);
  description.add(rule.database.pattern ? "database_pattern" : "database", rule.database.text);
  description.add(rule.table.pattern ? "table_pattern" : "table", rule.table.text);
  description.add("query", rule.query);
  description.add("index", rule.index);
  if (rule.family) {
    description.add("members", rule.family->pattern.text());
    description.add("ignore_older", std::to_string(rule.family->ignore_older.count()));
  }
  description.add_list("id", rule.id);
  description.add("id_prefix", rule.id_prefix);
  description.add("routing", rule.routing);
  description.add("pipeline", rule.pipeline);
  description.add_flag("ignore_deletes", rule.ignore_deletes);
  description.add_flag("write_updates", rule.write_updates);
  if (rule.join) {
    description.add("join_field", rule.join->field);
    description.add("join_name", rule.join->name);
    description.add("parent_id", rule.join->parent_id);
    description.add("parent_id_prefix", rule.join->parent_id_prefix);
  }
  description.add("timezone", timezone == "UTC" ? "" : timezone);
  return sha256_hex(description.text()).substr(0, 16);
}

}  // namespace tailrace
