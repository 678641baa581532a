#include "lib/document/field_names.hpp"

#include <fmt/core.h>

#include "lib/base/errors.hpp"
#include "protocol/json/write.hpp"

namespace tailrace {

std::vector<std::string_view> split_at_dots(std::string_view name) {
  std::vector<std::string_view> parts;
  for (size_t dot = 0; (dot = name.find('.')) != std::string_view::npos; name.remove_prefix(dot + 1))
    parts.push_back(name.substr(0, dot));
  parts.push_back(name);
  return parts;
}

void FieldNames::claim(const std::string& name, const std::string& at, const std::string& remedy) {
  if (name.find('.') != std::string::npos)
    refuse(name, "has a dot, which the sink takes for a path into an object", at, remedy);
  claim_path(name, at, remedy);
}

void FieldNames::claim_path(const std::string& name, const std::string& at, const std::string& remedy) {
  if (!json::is_utf8(name)) refuse(name, "is not valid UTF-8", at, remedy);
  const auto parts = split_at_dots(name);
  if (parts.size() > kMostParts) refuse(name, fmt::format("is past the limit of {} parts", kMostParts), at, remedy);
  std::string path;
  for (const std::string_view part : parts) {
    if (part.find_first_not_of(" \t\r\n") == std::string_view::npos)
      refuse(name, parts.size() == 1 ? "is blank" : "has a blank part", at, remedy);
    const bool is_top = path.empty();
    path.append(is_top ? "" : ".").append(part);
    const auto [entry, is_new] = owners_.try_emplace(path, name);
    const std::string& owner = entry->second;
    if (is_new) {
      if (is_top) top_.push_back(path);
    } else if (owner == name) {
      refuse(name, "is used twice", at, remedy);
    } else if (path == name || path == owner) {
      refuse(name, fmt::format("clashes with \"{}\", since {} cannot be both a value and an object", owner, path), at,
             remedy);
    }
  }
}

void FieldNames::refuse(const std::string& name, const std::string& fault, const std::string& at,
                        const std::string& remedy) const {
  throw SetupError{fmt::format("{}: the field name \"{}\" of {} {}", at, name, table_.text(), fault), remedy};
}

}  // namespace tailrace
