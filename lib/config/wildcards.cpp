#include "lib/config/wildcards.hpp"

#include <fmt/core.h>

namespace tailrace {
namespace {

// A star stays as it is where it repeats a class or a group, as in .* or \d*.
std::string as_pattern(std::string_view text) {
  std::string pattern;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool follows_class =
        (at > 0 && std::string_view{".])"}.find(text[at - 1]) != text.npos) || (at > 1 && text[at - 2] == '\\');
    const bool is_wildcard = text[at] == '%' || (text[at] == '*' && !follows_class);
    pattern += is_wildcard ? ".*" : text.substr(at, 1);
  }
  return pattern;
}

std::optional<std::string> advice_for(std::string_view key, const NameMatcher& name) {
  const std::string pattern = as_pattern(name.text);
  if (name.pattern ? pattern == name.text : pattern.find('*') == pattern.npos) return std::nullopt;
  return fmt::format(
      "{}, so write {}_pattern = '{}'",
      name.pattern ? "in a pattern only .* stands for any text" : fmt::format("`{}` takes no wildcard", key), key,
      pattern);
}

}  // namespace

std::optional<std::string> wildcard_advice(const Rule& rule) {
  auto advice = advice_for("database", rule.database);
  return advice ? advice : advice_for("table", rule.table);
}

}  // namespace tailrace
