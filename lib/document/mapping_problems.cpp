// Compares the mapping of an existing index with the one that the rules need.
#include <fmt/core.h>

#include "lib/document/mapped_field.hpp"
#include "lib/document/mapping.hpp"

namespace tailrace {
namespace {

using boost::json::object;

bool is_one_of(const MappedField& field, std::initializer_list<std::string_view> types) {
  return std::ranges::count(types, field.type()) > 0;
}

bool holds_objects(const MappedField& field) { return field.is_object() || is_one_of(field, {"geo_point", "join"}); }

// Whether a value can be longer than the sink's limit for a term.
bool may_be_long(const MappedField& wanted) {
  return is_one_of(wanted, {"text", "binary"}) || wanted.find("ignore_above") != nullptr;
}

bool reads_iso_dates(const MappedField& field) {
  const std::string_view format = field.parameter("format");
  return format.empty() || format.find("date_optional_time") != std::string_view::npos ||
         format.find("iso8601") != std::string_view::npos;
}

// A join field lists one child as a string, and more as an array.
std::vector<boost::json::value> join_names(const MappedField& field) {
  std::vector<boost::json::value> names;
  for (const auto& relation : field.members("relations")) {
    names.emplace_back(relation.key());
    if (const auto* children = relation.value().if_array()) {
      names.insert(names.end(), children->begin(), children->end());
    } else {
      names.push_back(relation.value());
    }
  }
  return names;
}

bool same_size(const MappedField& wanted, const MappedField& existing) {
  const auto size = [](const MappedField& field) {
    return field.find(field.type() == "knn_vector" ? "dimension" : "dims");
  };
  return size(wanted) == nullptr || size(existing) == nullptr || *size(wanted) == *size(existing);
}

bool takes_scalars(const MappedField& wanted, const MappedField& existing) {
  if (existing.parameter("ignore_malformed") == "true") return true;
  if (is_one_of(existing, {"text", "match_only_text", "search_as_you_type", "wildcard", "semantic_text"})) return true;
  if (existing.type() == "keyword") {
    return !may_be_long(wanted) || existing.find("ignore_above") != nullptr || existing.parameter("index") == "false";
  }
  if (existing.is_vector()) return (wanted.is_vector() || wanted.type() == "float") && same_size(wanted, existing);
  if (wanted.is_vector()) return is_one_of(existing, {"float", "double"});
  if (existing.type() == "date" && wanted.type() == "date") {
    return reads_iso_dates(existing) || existing.parameter("format") == wanted.parameter("format");
  }
  if (wanted.type() == "unsigned_long")
    return is_one_of(existing, {"unsigned_long", "scaled_float", "float", "double"});
  if (wanted.type() == "scaled_float" && existing.type() == "long") return true;
  if (wanted.width() && existing.width()) return existing.width() >= wanted.width();
  return wanted.type() == existing.type();
}

bool takes(const MappedField& wanted, const MappedField& existing) {
  if (existing.stored_only()) return true;
  if (wanted.stored_only()) return is_one_of(existing, {"flattened", "geo_shape", "shape", "xy_shape"});
  if (wanted.is_object()) return existing.is_object() || is_one_of(existing, {"flattened", "flat_object"});
  if (wanted.type() == "geo_point") return is_one_of(existing, {"geo_point", "geo_shape", "object"});
  if (wanted.type() == "join") {
    const auto known = join_names(existing);
    return std::ranges::all_of(join_names(wanted),
                               [&](const auto& name) { return std::ranges::count(known, name) > 0; });
  }
  return !holds_objects(existing) && takes_scalars(wanted, existing);
}

// Whether the type that the sink guesses from a first value can refuse a later one, or lose the field's meaning.
bool cannot_be_guessed(const MappedField& wanted) {
  return wanted.stored_only() || is_one_of(wanted, {"unsigned_long", "join", "completion", "search_as_you_type"}) ||
         (wanted.type() == "geo_point" && wanted.find("ignore_malformed") == nullptr);
}

std::string shown(const MappedField& field) {
  if (field.stored_only()) return "an object with enabled: false";
  std::string text{field.type()};
  if (!field.parameter("format").empty()) text += fmt::format(" with the format {}", field.parameter("format"));
  return text;
}

std::string mismatch(const std::string& name, const MappedField& wanted, const MappedField& existing) {
  if (wanted.type() == "join" && existing.type() == "join")
    return fmt::format("the join field {} lacks a relation that the rules name", name);
  if (wanted.is_vector() && existing.is_vector())
    return fmt::format("the field {} is mapped as a vector of another size", name);
  if (existing.type() == "keyword" && !holds_objects(wanted)) {
    return fmt::format("the field {} is mapped as keyword with no ignore_above, which refuses values over 32,766 bytes",
                       name);
  }
  return fmt::format("the field {} is mapped as {}, which may refuse values that need {}", name, shown(existing),
                     shown(wanted));
}

void find_problems(const object& wanted, const MappedField& parent, std::string_view dynamic, const std::string& path,
                   std::vector<std::string>& problems) {
  if (parent.stored_only()) return;
  if (!parent.parameter("dynamic").empty()) dynamic = parent.parameter("dynamic");
  for (const auto& entry : wanted) {
    const std::string name = path + std::string{entry.key()};
    const MappedField field{entry.value()};
    const auto* found = parent.members("properties").if_contains(entry.key());
    if (found == nullptr) {
      if (dynamic.starts_with("strict")) {
        problems.push_back(fmt::format("the mapping is strict and lacks the field {}", name));
      } else if (dynamic == "true" && cannot_be_guessed(field)) {
        problems.push_back(fmt::format("the mapping lacks the field {}, and the sink will not guess that it needs {}",
                                       name, shown(field)));
      }
      continue;
    }
    const MappedField existing{*found};
    if (!takes(field, existing)) {
      problems.push_back(mismatch(name, field, existing));
    } else if (existing.is_object()) {
      find_problems(field.members("properties"), existing, dynamic, name + ".", problems);
    }
  }
}

}  // namespace

std::vector<std::string> mapping_problems(const object& wanted, const object& existing) {
  std::vector<std::string> problems;
  find_problems(wanted, MappedField{existing}, "true", "", problems);
  return problems;
}

object missing_properties(const object& wanted, const object& existing) {
  object missing;
  for (const auto& entry : wanted) {
    const auto* found = MappedField{existing}.members("properties").if_contains(entry.key());
    if (found == nullptr) {
      missing[entry.key()] = entry.value();
      continue;
    }
    const MappedField outer{*found};
    if (!found->is_object() || !outer.is_object() || outer.stored_only()) continue;
    object inner = missing_properties(MappedField{entry.value()}.members("properties"), found->get_object());
    // The sink reads a missing type as `object`, and refuses that for a nested field.
    if (!inner.empty()) missing[entry.key()] = object{{"type", outer.type()}, {"properties", std::move(inner)}};
  }
  return missing;
}

}  // namespace tailrace
