#include "lib/config/values.hpp"

#include <cctz/time_zone.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <optional>

#include "lib/base/errors.hpp"
#include "protocol/schema.hpp"

namespace tailrace::config {
namespace {

using Units = std::map<std::string, double>;

// The sum of one or more numbers, each with its unit.
std::optional<int64_t> quantity(std::string_view text, const Units& units) {
  static const RE2 term{R"(\s*([0-9]+(?:\.[0-9]+)?)\s*([a-z]*)\s*)"};
  constexpr double kLargest = 1e12;  // In ms this is 31 years, which a nanosecond clock can still add.
  const auto lower = lower_case(text);
  re2::StringPiece rest{lower};
  double sum = 0;
  do {
    double number = 0;
    std::string unit;
    if (!RE2::Consume(&rest, term, &number, &unit) || !units.contains(unit)) return std::nullopt;
    if (unit.empty() && !rest.empty()) return std::nullopt;
    sum += number * units.at(unit);
  } while (!rest.empty());
  return sum <= kLargest ? std::optional{std::llround(sum)} : std::nullopt;
}

}  // namespace

std::string read_text_file(const std::filesystem::path& file) {
  std::ifstream in{file, std::ios::binary};
  std::string text(kMaxFileBytes + 1, '\0');
  in.read(text.data(), std::ssize(text));
  if (!in.is_open() || in.bad()) {
    const auto reason = std::generic_category().message(errno);
    throw SetupError{fmt::format("cannot be read from {}: {}", file.string(), reason), "check the path"};
  }
  text.resize(in.gcount());
  if (text.size() > kMaxFileBytes) {
    throw SetupError{fmt::format("is over the limit of 1 MiB in {}", file.string()),
                     "check that this is the right file"};
  }
  if (text.find('\0') != std::string::npos) {
    throw SetupError{fmt::format("is not UTF-8 text in {}", file.string()), "save the file as UTF-8, not as UTF-16"};
  }
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

std::string expand_environment(std::string_view text) {
  static const RE2 variable{R"(\$\{([A-Za-z_][A-Za-z0-9_]*)\})"};
  std::string expanded;
  for (re2::StringPiece rest{text.data(), text.size()}; !rest.empty();) {
    if (std::string name; rest[0] == '$' && RE2::Consume(&rest, variable, &name)) {
      const char* const value = std::getenv(name.c_str());
      if (value == nullptr) throw SetupError{"needs the environment variable " + name, "set it"};
      expanded += value;
    } else if (const std::string_view ahead{rest.data(), rest.size()}; ahead.starts_with("${")) {
      throw SetupError{"has a ${ that starts no ${NAME}", "write $${ for those two characters themselves"};
    } else {
      const bool escape = ahead.starts_with("$${");
      expanded += escape ? "${" : ahead.substr(0, 1);
      rest.remove_prefix(escape ? 3 : 1);
    }
  }
  return expanded;
}

std::chrono::milliseconds parse_duration(std::string_view text) {
  const Units units{{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}, {"d", 86'400e3}};
  if (const auto count = quantity(text, units)) return std::chrono::milliseconds{*count};
  throw SetupError{fmt::format("is \"{}\", which is no duration", text),
                   "give a number and ms, s, m, h or d, as in \"5s\""};
}

uint64_t parse_size(std::string_view text) {
  const Units units{{"", 1},     {"b", 1},         {"kb", 1e3},      {"mb", 1e6},
                    {"gb", 1e9}, {"kib", 1 << 10}, {"mib", 1 << 20}, {"gib", 1 << 30}};
  if (const auto count = quantity(text, units)) return *count;
  throw SetupError{fmt::format("is \"{}\", which is no size", text), "give bytes, or a number and kB, MB, KiB or MiB"};
}

std::string parse_timezone(const std::string& text) {
  auto name = equal_ignoring_case(text, "UTC") ? "UTC" : text;
  if (std::string sign, hours, minutes; RE2::FullMatch(text, R"(([+-])(\d\d?):([0-5]\d))", &sign, &hours, &minutes)) {
    name = fmt::format("Fixed/UTC{}{:0>2}:{}:00", sign, hours, minutes);
  }
  if (cctz::time_zone zone; cctz::load_time_zone(name, &zone)) return name;
  throw SetupError{fmt::format("is \"{}\", which is no time zone that this machine knows", text),
                   "give a name such as \"Europe/Berlin\" (from the tzdata package), or an offset such as \"+08:00\""};
}

bool is_index_name(std::string_view name) {
  static const RE2 forbidden{R"(^[-_+]|^\.{0,2}$|[\p{Lu}\p{Cc} \\/*?"<>|,#:{}])"};
  return name.size() <= kMaxNameBytes && !RE2::PartialMatch({name.data(), name.size()}, forbidden);
}

std::string checked_index_name(const std::string& name) {
  if (is_index_name(name)) return name;
  throw SetupError{
      fmt::format("gives \"{}\", which cannot name an index", name),
      fmt::format("set index to at most {} bytes in lower case, with no -, _ or + first, and with no space "
                  "and none of \\/*?\"<>|,#:{{}}",
                  kMaxNameBytes)};
}

std::string_view trimmed(std::string_view text, std::string_view of) {
  text.remove_prefix(std::min(text.find_first_not_of(of), text.size()));
  return text.substr(0, text.find_last_not_of(of) + 1);
}

}  // namespace tailrace::config
