#include "lib/config/section.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <toml++/toml.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "lib/base/nearest.hpp"
#include "lib/config/url.hpp"
#include "lib/config/values.hpp"
#include "protocol/json/write.hpp"

namespace tailrace::config {
namespace {

// toml++ recurses once for each part of a dotted key, and sets no limit of its own.
constexpr ptrdiff_t kMaxDots = 20'000;
constexpr int kMaxValueDepth = 16;

struct File {
  std::string name;
  std::filesystem::path folder;
  toml::table top;
  Section::Dialect dialect;
};

// toml++ quotes the text that it could not parse, which may be a password.
std::string without_quotations(std::string description) {
  RE2::Replace(&description, "(?s),? saw .*", "");
  if (!RE2::PartialMatch(description, "expected|redefine")) RE2::Replace(&description, "(?s)'.*'", "here");
  RE2::Replace(&description, "^Error while parsing", "bad");
  return description;
}

toml::table parse_toml(std::string_view text, const std::string& name) {
  if (std::ranges::count(text, '.') > kMaxDots) {
    throw SetupError{fmt::format("{} is over the limit of {} dots", name, kMaxDots), "name tables by table_pattern"};
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const auto [line, column] = error.source().begin;
    const bool is_repeat = error.description().find("redefine") != std::string_view::npos;
    throw SetupError{
        fmt::format("{}:{}:{}: {}", name, line, column, without_quotations(std::string{error.description()})),
        is_repeat ? "give each key and [table] once, and begin each rule with [[rule]]"
                  : "write TOML in UTF-8, with text in straight quotes: \"plain\", or 'with\\backslashes'"};
  }
}

std::string_view kind_of(const toml::node& node) {
  if (node.is_string()) return "a string";
  if (node.is_integer()) return "an integer";
  if (node.is_floating_point()) return "a fraction";
  if (node.is_boolean()) return "true or false";
  if (node.is_array()) return "a list";
  return node.is_table() ? "a table" : "a date or time";
}

Keys keys_as_written(const toml::table& table) {
  std::multimap<toml::source_position, std::string_view> by_place;
  for (const auto& [key, value] : table) by_place.emplace(key.source().begin, key.str());
  Keys keys;
  for (const auto& [place, key] : by_place) keys.emplace_back(key);
  return keys;
}

// Returns where a key belongs, because a key under the wrong header is as common as a misspelt one.
std::string_view home_of(const std::string& key) {
  const std::pair<const char*, const Keys&> homes[]{
      {"before the first table", kFileKeys}, {"under [source]", kSourceKeys},  {"under [sink]", kSinkKeys},
      {"under [[rule]]", kRuleKeys},         {"under [rule.poll]", kPollKeys}, {"under [[rule.embed]]", kEmbedKeys},
      {"under [http]", kHttpKeys},           {"under [state]", kStateKeys},    {"under [[rule.watch]]", kWatchKeys}};
  for (const auto& [home, keys] : homes) {
    if (std::ranges::count(keys, key) > 0) return home;
  }
  return {};
}

}  // namespace

struct Section::Node {
  std::shared_ptr<const File> file;
  const toml::table& table;
  std::string prefix;  // "rule.embed."
  unsigned line;

  std::shared_ptr<const Node> child(Key key, const toml::table& inner) const {
    const auto own_line = inner.source().begin.line;
    return std::make_shared<Node>(Node{file, inner, fmt::format("{}{}.", prefix, key), own_line ? own_line : line});
  }

  unsigned line_of(Key key) const {
    const auto found = table.find(key);
    return found == table.end() ? line : found->first.source().begin.line;
  }

  std::string subject(Key key) const { return fmt::format("{}:{}: {}{}", file->name, line_of(key), prefix, key); }

  [[noreturn]] void wrong_type(Key key, const toml::node& value, std::string_view wanted) const {
    throw SetupError{fmt::format("{} has {}", subject(key), kind_of(value)), fmt::format("give {}", wanted)};
  }

  std::string text(Key key, const toml::node& value) const {
    if (!value.is_string()) wrong_type(key, value, "a string, in quotes");
    const auto& written = value.as_string()->get();
    if (written.find('\0') != std::string::npos) throw SetupError{subject(key) + " holds a NUL", "remove it"};
    if (file->dialect == Dialect::foreign) return written;
    return about(subject(key), [&] { return expand_environment(written); });
  }

  void write_json(Key key, const toml::node& value, int depth, Buffer& out) const {
    if (depth > kMaxValueDepth) {
      throw SetupError{fmt::format("{} is past the limit of {} levels", subject(key), kMaxValueDepth), "nest it less"};
    }
    if (const auto* members = value.as_table()) {
      out.push_back('{');
      for (bool later = false; const auto& name : keys_as_written(*members)) {
        if (std::exchange(later, true)) out.push_back(',');
        json::append_string(name, out);
        out.push_back(':');
        write_json(key, *members->get(name), depth + 1, out);
      }
      out.push_back('}');
    } else if (const auto* items = value.as_array()) {
      out.push_back('[');
      for (bool later = false; const auto& item : *items) {
        if (std::exchange(later, true)) out.push_back(',');
        write_json(key, item, depth + 1, out);
      }
      out.push_back(']');
    } else if (value.is_boolean()) {
      out.append(value.as_boolean()->get() ? "true" : "false");
    } else if (value.is_integer()) {
      out.append(std::to_string(value.as_integer()->get()));
    } else if (const auto* real = value.as_floating_point(); real != nullptr && std::isfinite(real->get())) {
      const auto digits = fmt::format("{}", real->get());
      out.append(digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits);
    } else {
      json::append_string(text(key, value), out);
    }
  }
};

Section::Section(std::string_view text, const std::filesystem::path& file, Dialect dialect) {
  const auto parsed = std::make_shared<File>(File{file, absolute(file).parent_path(), parse_toml(text, file), dialect});
  node_ = std::make_shared<Node>(Node{parsed, parsed->top, "", 1});
  if (dialect == Dialect::own) allow_only(kFileKeys);
}

Section Section::table(Key key) const {
  static const toml::table empty;
  const auto* const value = node_->table.get(key);
  if (value != nullptr && !value->is_table()) {
    node_->wrong_type(key, *value, fmt::format("one table, as [{0}{1}] or {1} = {{ ... }}", node_->prefix, key));
  }
  return Section{node_->child(key, value == nullptr ? empty : *value->as_table())};
}

Section Section::table(Key key, const Keys& known) const {
  auto section = table(key);
  section.allow_only(known);
  return section;
}

std::vector<Section> Section::tables(Key key) const {
  std::vector<Section> sections;
  const auto* const value = node_->table.get(key);
  if (value == nullptr) return sections;
  if (!value->is_array_of_tables()) {
    node_->wrong_type(key, *value, fmt::format("each one the header [[{}{}]], in double brackets", node_->prefix, key));
  }
  for (const auto& item : *value->as_array()) sections.push_back(Section{node_->child(key, *item.as_table())});
  return sections;
}

std::vector<Section> Section::tables(Key key, const Keys& known) const {
  auto sections = tables(key);
  for (const Section& section : sections) section.allow_only(known);
  return sections;
}

void Section::allow_only(const Keys& known) const {
  for (const auto& key : keys()) {
    if (std::ranges::count(known, key) > 0) continue;
    auto remedy = did_you_mean(key, known);
    if (const auto home = home_of(key); !home.empty()) {
      remedy = fmt::format("it belongs {}{}{}", home, remedy.empty() ? "" : ", or ", remedy);
    }
    fail(key, "is an unknown key", remedy.empty() ? fmt::format("use one of {}", fmt::join(known, ", ")) : remedy);
  }
}

bool Section::has(Key key) const { return node_->table.contains(key); }

bool Section::has_table(Key key) const { return node_->table[key].is_table(); }

Keys Section::keys() const { return keys_as_written(node_->table); }

Origin Section::origin() const {
  Origin origin{node_->file->name, node_->line};
  for (const auto& key : keys()) origin.key_lines[key] = node_->line_of(key);
  return origin;
}

std::string Section::text(Key key) const {
  if (!has(key)) fail(key, "is missing", "add it");
  auto value = text(key, "");
  if (trimmed(value).empty()) fail(key, "is empty", "give it a value");
  return value;
}

std::string Section::text(Key key, std::string_view fallback) const {
  return has(key) ? node_->text(key, *node_->table.get(key)) : std::string{fallback};
}

std::vector<std::string> Section::texts(Key key) const {
  if (!has(key)) return {};
  const auto* const list = node_->table.get(key)->as_array();
  if (list == nullptr) return {text(key)};
  std::vector<std::string> values;
  for (const auto& item : *list) {
    values.push_back(node_->text(key, item));
    if (values.back().empty()) fail(key, "has an empty string", "remove it");
  }
  return values;
}

std::string Section::json(Key key) const {
  if (!has(key)) fail(key, "is missing", "add it");
  Buffer out;
  node_->write_json(key, *node_->table.get(key), 0, out);
  return std::string{out.view()};
}

const std::filesystem::path& Section::folder() const { return node_->file->folder; }

std::filesystem::path Section::path(Key key) const {
  // Errors quote a file's name, and a URL may hold a password.
  if (is_url_in_place_of_file(text(key), folder())) fail(key, "is a URL", "give the name of a file");
  return folder() / text(key);
}

std::string Section::file_content(Key key) const {
  const auto file = path(key);
  return about(subject(key), [&] { return read_text_file(file); });
}

bool Section::flag(Key key, bool fallback) const {
  const auto* const value = node_->table.get(key);
  if (value == nullptr) return fallback;
  if (!value->is_boolean()) node_->wrong_type(key, *value, "true or false, without quotes");
  return value->as_boolean()->get();
}

uint64_t Section::integer(Key key, uint64_t fallback, uint64_t least, uint64_t most) const {
  const auto* const value = node_->table.get(key);
  if (value == nullptr) return fallback;
  if (value->is_integer()) return within(key, value->as_integer()->get(), least, most);
  // A string lets the number come from the environment.
  const auto digits = value->is_string() ? text(key) : "";
  const char* const end = digits.data() + digits.size();
  int64_t number = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  if (error != std::errc{} || stop != end) node_->wrong_type(key, *value, "an integer");
  return within(key, number, least, most);
}

uint64_t Section::size(Key key, uint64_t fallback, uint64_t least, uint64_t most) const {
  if (!node_->table[key].is_string()) return integer(key, fallback, least, most);
  return within(key, static_cast<int64_t>(parsed(key, parse_size)), least, most);
}

uint64_t Section::within(Key key, int64_t value, uint64_t least, uint64_t most) const {
  if (std::cmp_less(value, least) || std::cmp_greater(value, most)) {
    fail(key, fmt::format("is {}", value), fmt::format("give {} to {}", least, most));
  }
  return value;
}

std::chrono::milliseconds Section::duration(Key key, std::chrono::milliseconds fallback, bool may_be_zero) const {
  const auto* const value = node_->table.get(key);
  if (value == nullptr) return fallback;
  if (!value->is_string()) node_->wrong_type(key, *value, "a duration with its unit, as in \"5s\"");
  const auto duration = parsed(key, parse_duration);
  if (duration.count() == 0 && !may_be_zero) fail(key, "is zero", "give at least 1ms");
  return duration;
}

size_t Section::choose(Key key, const Keys& names) const {
  const auto value = text(key);
  const auto found = std::ranges::find(names, lower_case(value));
  if (found == names.end()) {
    fail(key, fmt::format("is \"{}\"", value), fmt::format("use one of {}", fmt::join(names, ", ")));
  }
  return found - names.begin();
}

std::string Section::subject(Key key) const { return node_->subject(key); }

void Section::fail(Key key, const std::string& cause, const std::string& remedy) const {
  throw SetupError{subject(key) + " " + cause, remedy};
}

void Section::at_most_one_of(std::initializer_list<Key> keys) const {
  Key given;
  for (const auto key : keys) {
    if (!has(key)) continue;
    if (!given.empty()) fail(key, fmt::format("contradicts {}", given), "keep one of the two");
    given = key;
  }
}

void Section::needs(Key key, Key other) const {
  if (has(key) && !has(other)) fail(key, fmt::format("needs {}", other), "give both or neither");
}

}  // namespace tailrace::config
