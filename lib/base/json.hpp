// Helpers that read JSON whose shape is not guaranteed.
#pragma once

#include <boost/json/value.hpp>
#include <string>

namespace tailrace {

// The value at a JSON pointer, or null.
inline const boost::json::value& at_path(const boost::json::value& root, std::string_view pointer) {
  static const boost::json::value kNull;
  boost::json::error_code ignored;
  const auto* found = root.find_pointer(pointer, ignored);
  return found != nullptr ? *found : kNull;
}

// The string at a JSON pointer, or an empty one.
inline std::string text_at(const boost::json::value& root, std::string_view pointer) {
  const auto* text = at_path(root, pointer).if_string();
  return text != nullptr ? std::string{text->begin(), text->end()} : std::string{};
}

// The object at a JSON pointer, or an empty one.
inline const boost::json::object& object_at(const boost::json::value& root, std::string_view pointer) {
  static const boost::json::object kEmpty;
  const auto* found = at_path(root, pointer).if_object();
  return found != nullptr ? *found : kEmpty;
}

// The object under a key. It is made if there is none.
inline boost::json::object& member_object(boost::json::object& parent, std::string_view key) {
  auto& member = parent[key];
  return member.is_object() ? member.as_object() : member.emplace_object();
}

}  // namespace tailrace
