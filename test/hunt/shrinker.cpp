// Works on the script's text, so it knows nothing of the generator but its names: r1, e1, t1, c1 and so on.
#include "test/hunt/shrinker.hpp"

#include <fmt/format.h>

#include <cctype>
#include <set>

namespace tailrace::test::hunt {
namespace {

// Quoted text holds no names.
Names words_of(std::string_view text) {
  Names words(1);
  bool quoted = false;
  for (const unsigned char c : text) {
    if (c == '\'') quoted = !quoted;
    if (!quoted && std::isalnum(c) != 0) {
      words.back() += static_cast<char>(c);
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

bool mentions(std::string_view text, const std::string& name) { return std::ranges::count(words_of(text), name) > 0; }

std::set<std::string> names_in(const Script& script, char initial) {
  std::set<std::string> names;
  for (const auto& word : words_of(write_script(script))) {
    if (word.size() > 1 && word[0] == initial && word.find_first_not_of("0123456789", 1) == std::string::npos)
      names.insert(word);
  }
  return names;
}

// "... (NAMES) VALUES (VALUES)..." or "... (NAMES) SELECT VALUES FROM ..."
std::string insert_without(const std::string& statement, const std::string& column) {
  const auto names_start = statement.find('(') + 1;
  const auto names_end = statement.find(')');
  const bool selects = statement.compare(names_end, 8, ") SELECT") == 0;
  const auto values_start = names_end + std::string_view(selects ? ") SELECT " : ") VALUES (").size();
  const auto values_end = selects ? statement.find(" FROM ") : std::min(statement.find(") ON "), statement.rfind(')'));
  if (names_end == std::string::npos || values_end < values_start) return statement;

  auto names = split_list(statement.substr(names_start, names_end - names_start));
  auto values = split_list(statement.substr(values_start, values_end - values_start));
  const auto place = std::ranges::find(names, column) - names.begin();
  if (names.size() != values.size() || place == std::ssize(names)) return statement;
  names.erase(names.begin() + place);
  values.erase(values.begin() + place);
  return fmt::format("{}{}{}{}{}", statement.substr(0, names_start), fmt::join(names, ", "),
                     statement.substr(names_end, values_start - names_end), fmt::join(values, ", "),
                     statement.substr(values_end));
}

std::string line_without(std::string line, const std::string& column) {
  if (line.starts_with("INSERT") || line.starts_with("REPLACE")) return insert_without(line, column);
  if (!line.starts_with("  PRIMARY KEY") && !line.starts_with("-- @")) return line;
  line += '\n';
  for (const auto* end : {",", ")", "\n"}) line = replace_all(line, fmt::format(", {}{}", column, end), end);
  for (const std::string start : {"(", " "}) line = replace_all(line, fmt::format("{}{}, ", start, column), start);
  line.pop_back();
  return line;
}

// Takes the name out of lists, and drops whatever else mentions it.
Script without_name(const Script& script, const std::string& name) {
  Script rest;
  for (const auto& entry : script) {
    Names kept;
    for (const auto& line : split(entry, '\n')) {
      auto shorter = name[0] == 'c' ? line_without(line, name) : line;
      if (!mentions(shorter, name)) {
        kept.push_back(std::move(shorter));
      } else if (kept.empty()) {
        break;
      }
    }
    if (!kept.empty() && (kept.back().ends_with(';') || kept.back().starts_with("-- @")))
      rest.push_back(fmt::to_string(fmt::join(kept, "\n")));
  }
  return rest;
}

// These go only with their names, or never.
bool is_structure(const std::string& entry) {
  return entry.starts_with("CREATE TABLE t") || entry.starts_with("-- @rule") || entry.starts_with("-- @tags") ||
         entry.starts_with("-- @tolerate");
}

class Shrinker {
 public:
  Shrinker(Runner& runner, Finding finding, std::chrono::seconds time)
      : runner_(runner), best_(std::move(finding)), deadline_(std::chrono::steady_clock::now() + time) {}

  Finding run() {
    drop_unreached();
    // The shared server saves the start of a private one.
    attempt(without_lines("-- @server"));
    keep_failing_rule();
    for (Script before; before != best_.script;) {
      before = best_.script;
      for (const char initial : {'r', 'e', 't', 'k', 'a', 'v', 'q'}) drop_names(initial);
      drop_entries();
      drop_names('c');
    }
    deadline_ = std::chrono::steady_clock::time_point::max();
    attempt(without_lines("-- @tolerate errors"));
    best_.script = without_lines("-- @tolerate refusals");
    return best_;
  }

 private:
  bool attempt(const Script& script) {
    if (std::chrono::steady_clock::now() > deadline_ || script == best_.script || !tried_.insert(script).second)
      return false;
    try {
      auto result = runner_.run(Scenario(script));
      if (result.kind != best_.result.kind) return false;
      best_ = {script, std::move(result)};
    } catch (const std::invalid_argument&) {
      return false;  // A line has lost the rule or the embed that it belongs to.
    }
    drop_unreached();
    return true;
  }

  void drop_unreached() { best_.script.resize(std::min(best_.script.size(), best_.result.last_entry + 1)); }

  Script without_lines(std::string_view start) const {
    auto script = best_.script;
    std::erase_if(script, [&](const std::string& entry) { return entry.starts_with(start); });
    return script;
  }

  void keep_failing_rule() {
    if (best_.result.rule.empty()) return;
    auto script = best_.script;
    for (const auto& name : names_in(script, 'r')) {
      if (name != best_.result.rule) script = without_name(script, name);
    }
    attempt(script);
  }

  void drop_names(char initial) {
    for (const auto& name : names_in(best_.script, initial)) attempt(without_name(best_.script, name));
  }

  // Tries runs of entries, from the end, and then shorter runs.
  void drop_entries() {
    for (auto length = std::max<size_t>(best_.script.size() / 3, 1); length > 0; length /= 2) {
      for (auto end = best_.script.size(); end > 0; end -= std::min(end, length)) {
        Script rest;
        for (size_t at = 0; at < best_.script.size(); ++at) {
          if (at >= end || at + length < end || is_structure(best_.script[at])) rest.push_back(best_.script[at]);
        }
        attempt(rest);
      }
    }
  }

  Runner& runner_;
  Finding best_;
  std::chrono::steady_clock::time_point deadline_;
  std::set<Script> tried_;
};

}  // namespace

Finding shrink(Runner& runner, Finding finding, std::chrono::seconds time) {
  return Shrinker(runner, std::move(finding), time).run();
}

}  // namespace tailrace::test::hunt
