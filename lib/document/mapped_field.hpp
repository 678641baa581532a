#pragma once

#include <algorithm>
#include <array>
#include <boost/json/value.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace tailrace {

// A view of a field's mapping, or of a whole `mappings`. It accepts any JSON, since users and the sink write these too.
class MappedField {
 public:
  explicit MappedField(const boost::json::value& field) : field_{field.if_object()} {}
  explicit MappedField(const boost::json::object& field) : field_{&field} {}

  const boost::json::value* find(std::string_view key) const {
    return field_ != nullptr ? field_->if_contains(key) : nullptr;
  }

  // The sink uses both true and "true", so both become text. Returns "" if the parameter is not set.
  std::string_view parameter(std::string_view key) const {
    const boost::json::value* value = find(key);
    if (value != nullptr && value->is_bool()) return value->get_bool() ? "true" : "false";
    return value != nullptr && value->is_string() ? std::string_view{value->get_string()} : "";
  }

  std::string_view type() const { return parameter("type").empty() ? "object" : parameter("type"); }
  bool is_object() const { return type() == "object" || type() == "nested"; }
  bool stored_only() const { return parameter("enabled") == "false"; }
  bool is_vector() const { return type() == "dense_vector" || type() == "knn_vector"; }
  bool is_number() const { return width().has_value() || type() == "unsigned_long"; }

  // Ranks number types, so that a wider one takes every number of a narrower one. Returns nothing for other types, and
  // for unsigned_long.
  std::optional<size_t> width() const {
    constexpr std::array kRising{"byte", "short", "half_float", "integer", "long", "scaled_float", "float", "double"};
    const auto found = std::ranges::find(kRising, type());
    if (found == kRising.end()) return std::nullopt;
    return found - kRising.begin();
  }

  // The object under `key`, such as "properties", or an empty one if there is none.
  const boost::json::object& members(std::string_view key) const {
    static const boost::json::object none;
    const boost::json::value* value = find(key);
    return value != nullptr && value->is_object() ? value->get_object() : none;
  }

 private:
  const boost::json::object* field_;
};

}  // namespace tailrace
