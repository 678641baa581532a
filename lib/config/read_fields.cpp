// Reads the entries of `fields` and `computed`.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lib/config/read_rules.hpp"

namespace tailrace::config {
namespace {

// The sink's usual types, which are easily taken for values of `type`.
constexpr std::array kSinkTypes{"binary",
                                "byte",
                                "completion",
                                "date",
                                "date_nanos",
                                "dense_vector",
                                "double",
                                "flat_object",
                                "flattened",
                                "float",
                                "geo_point",
                                "geo_shape",
                                "half_float",
                                "integer",
                                "ip",
                                "keyword",
                                "knn_vector",
                                "long",
                                "match_only_text",
                                "nested",
                                "scaled_float",
                                "search_as_you_type",
                                "short",
                                "text",
                                "unsigned_long",
                                "wildcard"};

FieldType read_type(const Section& entry) {
  if (const auto name = lower_case(entry.text("type", "")); std::ranges::count(kSinkTypes, name) > 0) {
    entry.fail("type", fmt::format("is \"{}\", which is a type of the index, while `type` converts the value", name),
               fmt::format("write mapping = {{ type = \"{}\" }} in its place", name));
  }
  using enum FieldType;
  return entry.choice("type", natural,
                      {{"list", list},
                       {"boolean", boolean},
                       {"json", json},
                       {"object", object},
                       {"string", string},
                       {"uuid", uuid},
                       {"hex", hex},
                       {"epoch_seconds", epoch_seconds},
                       {"epoch_millis", epoch_millis}});
}

Field read_field(const std::string& name, const Section& entry) {
  Field field{name, entry.text("as", ""), read_type(entry), entry.text("separator", "")};
  if (entry.has("separator")) {
    if (field.separator.empty()) entry.fail("separator", "is empty", "give the text between the items");
    if (field.type != FieldType::list) entry.fail("separator", "is only for a list", "add type = \"list\"");
  }
  if (entry.has("mapping")) {
    if (!entry.table("mapping").has("type"))
      entry.fail("mapping", "has no type",
                 "give the field's whole mapping, as in { type = \"text\", analyzer = \"english\" }");
    field.mapping = entry.json("mapping");
  }
  return field;
}

Computed read_computed_entry(const Section& table, const std::string& name) {
  if (!table.has_table(name)) return {{name}, {}, read_sql(table, name)};
  if (const auto entry = table.table(name); !entry.has("sql") && !entry.has("value")) {
    table.fail(name, "has neither sql nor value", "give one, and put a name with dots in quotes: \"a.b\" = \"...\"");
  }
  const auto entry = table.table(name, kComputedKeys);
  entry.at_most_one_of({"sql", "value"});
  entry.at_most_one_of({"value", "type"});
  if (entry.has("sql")) return {read_field(name, entry), {}, read_sql(entry, "sql")};
  return {read_field(name, entry), {}, {}, entry.json("value")};
}

}  // namespace

std::vector<Field> read_fields(const Section& table) {
  std::vector<Field> fields;
  for (const auto& column : table.keys()) fields.push_back(read_field(column, table.table(column, kFieldKeys)));
  return fields;
}

std::vector<Computed> read_computed(const Section& table) {
  const Origin origin = table.origin();
  std::vector<Computed> fields;
  for (const auto& name : table.keys()) fields.emplace_back(read_computed_entry(table, name)).at = origin.at(name);
  return fields;
}

}  // namespace tailrace::config
