// Builds the body that creates an index, from properties and rules.
#include <boost/json/parse.hpp>
#include <map>
#include <set>

#include "lib/document/mapped_field.hpp"
#include "lib/document/mapping.hpp"
#include "protocol/json/write.hpp"

namespace tailrace {
namespace {

using boost::json::object;
using boost::json::value;

// The sink's own limits, unless an index raises them.
constexpr size_t kFieldLimit = 1000;
constexpr size_t kDepthLimit = 20;
constexpr size_t kNestedFieldLimit = 50;
constexpr size_t kNestedObjectLimit = 10'000;

void add_join(object& properties, std::span<const Rule* const> rules) {
  std::string field;
  std::map<std::string, std::set<std::string>> children;
  for (const Rule* rule : rules) {
    if (!rule->join) continue;
    const Join& join = *rule->join;
    field = join.field;
    if (join.parent.empty()) {
      children.try_emplace(join.name);
    } else {
      children[join.parent].insert(join.name);
    }
  }
  if (field.empty()) return;
  object relations;
  for (const auto& [parent, names] : children) relations[parent] = boost::json::array(names.begin(), names.end());
  properties[field] = object{{"type", "join"}, {"relations", std::move(relations)}};
}

object mapping_of(const Rule& rule) {
  return rule.mapping.empty() ? object{} : boost::json::parse(rule.mapping, {}, {.max_depth = 200}).as_object();
}

bool is_nested(const Embed& embed) { return embed.many && embed.pluck.empty(); }

void add_arrays(object& properties, const Shape& shape) {
  for (const Embed& embed : shape.embeds) {
    if (is_nested(embed)) properties.emplace(embed.field, object{{"type", "nested"}});
  }
}

void overlay(object& base, const object& over);

// The parameters of one type mean nothing to another, so only the inner fields are kept when the type changes.
void overlay_fields(object& base, const object& over) {
  for (const auto& entry : over) {
    value& field = base[entry.key()];
    const MappedField ours{field};
    const MappedField theirs{entry.value()};
    const bool same_type = theirs.find("type") == nullptr || theirs.type() == ours.type();
    const bool adjusts = same_type && !ours.stored_only() && !theirs.stored_only();
    if (!field.is_object() || !entry.value().is_object()) {
      field = entry.value();
      continue;
    }
    if (!adjusts) {
      object kept;
      if (theirs.is_object() && !theirs.stored_only() && ours.find("properties") != nullptr) {
        kept["properties"] = ours.members("properties");
      }
      field = std::move(kept);
    }
    overlay(field.get_object(), entry.value().get_object());
  }
}

void overlay(object& base, const object& over) {
  for (const auto& entry : over) {
    value& target = base[entry.key()];
    if (!target.is_object() || !entry.value().is_object()) {
      target = entry.value();
    } else if (entry.key() == "properties") {
      overlay_fields(target.get_object(), entry.value().get_object());
    } else {
      overlay(target.get_object(), entry.value().get_object());
    }
  }
}

// What the sink counts against its limits.
struct FieldCounts {
  size_t fields = 0;
  size_t nested_fields = 0;
  size_t depth = 0;
  bool knn = false;
  bool dynamic_objects = false;
  bool stored_only = false;

  void count(const object& properties, size_t level) {
    if (!properties.empty()) depth = std::max(depth, level);
    for (const auto& entry : properties) {
      const MappedField field{entry.value()};
      fields += 1 + field.members("fields").size();
      nested_fields += field.type() == "nested" ? 1 : 0;
      knn = knn || field.type() == "knn_vector";
      dynamic_objects = dynamic_objects || field.parameter("dynamic") == "true";
      stored_only = stored_only || field.stored_only();
      count(field.members("properties"), level + 1);
    }
  }
};

// The most rows that all arrays of a document can hold together, if each keeps to its own limit.
size_t embedded_rows(const Shape& shape) {
  size_t rows = 0;
  for (const Embed& embed : shape.embeds) rows += (is_nested(embed) ? embed.max_rows : 0) + embedded_rows(embed);
  return rows;
}

// A setting may be written with dots, as nested objects, or both, and with or without "index.".
void flatten_settings(const object& settings, const std::string& path, object& flat) {
  for (const auto& entry : settings) {
    const std::string key = path + std::string{entry.key()};
    if (entry.value().is_object()) {
      flatten_settings(entry.value().get_object(), key + ".", flat);
    } else {
      flat[key.starts_with("index.") ? key : "index." + key] = entry.value();
    }
  }
}

void add_settings(object& body, const FieldCounts& counts, size_t nested_objects, SinkFlavour flavour) {
  object settings = MappedField{body}.members("settings");
  const auto set = [&](bool needed, std::string_view name, value wanted) {
    if (needed && !settings.contains(name)) settings[name] = std::move(wanted);
  };
  // Twice the fields, to leave room for later columns.
  set(2 * counts.fields > kFieldLimit, "index.mapping.total_fields.limit", 2 * counts.fields);
  // OpenSearch applies the depth limit to nested arrays even in a field that it only stores.
  const bool opensearch = flavour == SinkFlavour::opensearch || flavour == SinkFlavour::opensearch_knn;
  const size_t depth = counts.depth + 1 + (opensearch && counts.stored_only ? json::kMaxDepth : 0);
  if (flavour != SinkFlavour::elasticsearch_serverless) {
    set(depth > kDepthLimit, "index.mapping.depth.limit", depth);
    set(counts.nested_fields > kNestedFieldLimit, "index.mapping.nested_fields.limit", counts.nested_fields);
    set(nested_objects > kNestedObjectLimit, "index.mapping.nested_objects.limit", nested_objects);
  }
  set(counts.knn, "index.knn", true);
  if (!settings.empty()) body["settings"] = std::move(settings);
}

}  // namespace

void overlay_body(object& base, object over) {
  if (value* settings = over.if_contains("settings"); settings != nullptr && settings->is_object()) {
    object flat;
    flatten_settings(settings->get_object(), "", flat);
    *settings = std::move(flat);
  }
  overlay(base, over);
}

object create_index_body(object properties, std::span<const Rule* const> rules, bool require_routing,
                         SinkFlavour flavour, std::span<const Rule* const> later, const object& from_templates) {
  std::vector all(rules.begin(), rules.end());
  all.insert(all.end(), later.begin(), later.end());
  add_join(properties, all);
  for (const Rule* rule : later) add_arrays(properties, *rule);
  FieldCounts generated;
  generated.count(properties, 1);

  object mappings;
  if (require_routing) mappings["_routing"] = object{{"required", true}};
  // Otherwise a first value that looks like a date would make the sink refuse all later text.
  if (generated.dynamic_objects) mappings["date_detection"] = false;
  mappings["properties"] = std::move(properties);
  object body;
  body["mappings"] = std::move(mappings);

  overlay_body(body, from_templates);
  size_t nested_objects = 0;
  for (const Rule* rule : all) {
    object given = mapping_of(*rule);
    if (std::ranges::count(later, rule) > 0) given.erase("mappings");
    overlay_body(body, std::move(given));
    nested_objects = std::max(nested_objects, embedded_rows(*rule));
  }

  FieldCounts counts;
  counts.count(MappedField{MappedField{body}.members("mappings")}.members("properties"), 1);
  add_settings(body, counts, nested_objects, flavour);
  return body;
}

}  // namespace tailrace
