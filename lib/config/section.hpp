#pragma once

#include <chrono>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/errors.hpp"
#include "lib/config/keys.hpp"
#include "lib/config/rule.hpp"

namespace tailrace::config {

// Runs `read`, and puts `subject` before the cause of its SetupError.
template <typename Read>
auto about(const std::string& subject, Read read) {
  try {
    return read();
  } catch (const SetupError& error) {
    throw SetupError{subject + " " + error.cause(), error.remedy()};
  }
}

// One table of a config file. It returns values by their type, and reports every mistake with its file, line and key. A
// getter without a fallback throws if its key is missing.
class Section {
 public:
  using Key = std::string_view;
  // Another program's file may have any keys, and ${NAME} means nothing in it.
  enum class Dialect { own, foreign };

  // The top of a file with this text. Paths are relative to `file`, and messages name it.
  Section(std::string_view text, const std::filesystem::path& file, Dialect dialect = Dialect::own);

  // These refuse any key that is not `known`. A table that is absent reads as an empty one.
  Section table(Key key, const Keys& known) const;
  std::vector<Section> tables(Key key, const Keys& known) const;
  // These take any keys, such as the user's own names.
  Section table(Key key) const;
  std::vector<Section> tables(Key key) const;

  bool has(Key key) const;
  bool has_table(Key key) const;
  Keys keys() const;  // In the file's order.
  Origin origin() const;

  std::string text(Key key) const;  // Never empty.
  std::string text(Key key, std::string_view fallback) const;
  std::vector<std::string> texts(Key key) const;  // A list, or one string; empty if absent.
  std::string json(Key key) const;                // Any value, as compact JSON.
  std::filesystem::path path(Key key) const;
  std::string file_content(Key key) const;
  bool flag(Key key, bool fallback) const;
  uint64_t integer(Key key, uint64_t fallback, uint64_t least, uint64_t most) const;
  uint64_t size(Key key, uint64_t fallback, uint64_t least, uint64_t most) const;
  std::chrono::milliseconds duration(Key key, std::chrono::milliseconds fallback, bool may_be_zero = false) const;

  template <typename Value>
  Value choice(Key key, Value fallback, std::initializer_list<std::pair<const char*, Value>> options) const {
    if (!has(key)) return fallback;
    Keys names;
    for (const auto& option : options) names.emplace_back(option.first);
    return options.begin()[choose(key, names)].second;
  }

  // Returns the result of `parse`, one of the parsers of values.hpp, for the key's text.
  template <typename Parse>
  auto parsed(Key key, Parse parse) const {
    const auto value = text(key);
    return about(subject(key), [&] { return parse(value); });
  }

  // "tailrace.toml:12: rule.index"
  std::string subject(Key key) const;
  [[noreturn]] void fail(Key key, const std::string& cause, const std::string& remedy) const;
  void at_most_one_of(std::initializer_list<Key> keys) const;
  void needs(Key key, Key other) const;

  const std::filesystem::path& folder() const;

 private:
  struct Node;

  explicit Section(std::shared_ptr<const Node> node) : node_{std::move(node)} {}

  void allow_only(const Keys& known) const;
  size_t choose(Key key, const Keys& names) const;
  uint64_t within(Key key, int64_t value, uint64_t least, uint64_t most) const;

  std::shared_ptr<const Node> node_;
};

}  // namespace tailrace::config
