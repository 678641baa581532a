#include "lib/config/family.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <charconv>
#include <locale>
#include <map>

#include "lib/base/errors.hpp"
#include "lib/config/values.hpp"

namespace tailrace {
namespace {

using Part = IndexPattern::Part;
using PartKind = Part::Kind;

constexpr std::string_view kDateFields = "YmdHGV";
const std::string kPlaceholders = "write a placeholder as {column}, {column:%Y-%m}, {table} or {database}";

size_t digits_of(char field) { return field == 'Y' || field == 'G' ? 4 : 2; }

Part parse_placeholder(std::string_view inside) {
  if (inside == "table") return {PartKind::table};
  if (inside == "database") return {PartKind::database};
  const size_t colon = inside.find(':');
  Part part{colon == inside.npos ? PartKind::value : PartKind::date, std::string{inside.substr(0, colon)}};
  if (part.text.empty()) throw SetupError{"has a placeholder that names no column", kPlaceholders};
  if (part.kind == PartKind::value) return part;
  part.format = inside.substr(colon + 1);
  size_t at = part.format.find('%');
  if (at == std::string::npos) throw SetupError{fmt::format("has no date field in {{{}}}", inside), kPlaceholders};
  for (; at != std::string::npos; at = part.format.find('%', at + 2)) {
    if (kDateFields.find(part.format[at + 1]) != kDateFields.npos) continue;
    throw SetupError{fmt::format("has the unknown date field {}", part.format.substr(at, 2)),
                     "use %Y, %m, %d and %H, or %G and %V for the ISO year and week"};
  }
  return part;
}

std::string glob_of(const std::vector<Part>& parts) {
  std::string glob;
  for (const Part& part : parts) {
    if (part.kind != PartKind::text) glob += '*';
    if (part.kind != PartKind::text) continue;
    for (const char c : part.text) glob.append(std::string_view{"\\[?*"}.find(c) == std::string::npos ? "" : "\\") += c;
  }
  return glob;
}

bool varies_in_length(const Part& part) { return part.kind != PartKind::text && part.kind != PartKind::date; }

size_t length_of(auto from, auto to) {
  size_t length = 0;
  for (; from != to; ++from)
    length += (from->kind == PartKind::date ? format_date(from->format, {}) : from->text).size();
  return length;
}

// Returns nothing unless `text` has this format.
std::optional<std::map<char, int>> parse_date(std::string_view format, std::string_view text) {
  std::map<char, int> fields;
  for (size_t at = 0; at < format.size(); ++at) {
    const bool is_field = format[at] == '%';
    const auto piece = text.substr(0, is_field ? digits_of(format[++at]) : 1);
    const char* end = piece.data() + piece.size();
    if (piece.empty() ||
        (is_field ? std::from_chars(piece.data(), end, fields[format[at]]).ptr != end : piece.front() != format[at]))
      return std::nullopt;
    text.remove_prefix(piece.size());
  }
  return fields;
}

std::optional<cctz::civil_hour> end_of(std::map<char, int> fields) {
  std::string given;
  for (const char field : kDateFields) given.append(fields.count(field), field);
  if (given == "Y") return cctz::civil_year{fields['Y']} + 1;
  if (given == "Ym") return cctz::civil_month{fields['Y'], fields['m']} + 1;
  if (given == "Ymd") return cctz::civil_day{fields['Y'], fields['m'], fields['d']} + 1;
  if (given == "YmdH") return cctz::civil_hour{fields['Y'], fields['m'], fields['d'], fields['H']} + 1;
  if (given != "GV") return std::nullopt;
  // The first week of an ISO year is the one with 4 January.
  return cctz::prev_weekday(cctz::civil_day{fields['G'], 1, 5}, cctz::weekday::monday) + int64_t{7} * fields['V'];
}

}  // namespace

IndexPattern::IndexPattern(std::string text) : text_{std::move(text)} {
  for (std::string_view rest = text_; !rest.empty();) {
    const bool is_placeholder = rest.starts_with('{');
    const size_t end = is_placeholder ? rest.find_first_of("{}", 1) : std::min(rest.find('{'), rest.size());
    if (is_placeholder && (end == rest.npos || rest[end] != '}'))
      throw SetupError{"has a { that is not closed", kPlaceholders};
    const Part& part = parts_.emplace_back(is_placeholder ? parse_placeholder(rest.substr(1, end - 1))
                                                          : Part{PartKind::text, std::string{rest.substr(0, end)}});
    example_ += varies_in_length(part) ? "x" : is_placeholder ? format_date(part.format, {}) : part.text;
    rest.remove_prefix(end + (is_placeholder ? 1 : 0));
  }
  if (!can_name_member(config::checked_index_name(example_))) {
    throw SetupError{fmt::format("gives names such as \"{}\", which a member may not have", example_),
                     "start it with no dot, and end it with no number such as -000001"};
  }
}

std::vector<Part> IndexPattern::parts_for(const TableName& table) const {
  std::vector<Part> parts = parts_;
  for (Part& part : parts) {
    if (part.kind == PartKind::table || part.kind == PartKind::database)
      part = {PartKind::text, lower_case_name(part.kind == PartKind::table ? table.table : table.database)};
  }
  return parts;
}

std::string IndexPattern::anywhere(const TableName& table) const { return kAnywhere + glob_of(parts_for(table)); }

bool IndexPattern::fits(const std::string& member) const { return covers(kAnywhere + glob_of(parts_), member); }

// The date must lie a fixed distance from one end of the name, or a value could be mistaken for it.
bool IndexPattern::names_periods() const {
  const auto date = std::ranges::find(parts_, PartKind::date, &Part::kind);
  if (std::ranges::count(parts_, PartKind::date, &Part::kind) != 1 ||
      (std::any_of(parts_.begin(), date, varies_in_length) && std::any_of(date, parts_.end(), varies_in_length)))
    return false;
  const auto fields = parse_date(date->format, format_date(date->format, {}));
  return fields && end_of(*fields);
}

std::optional<cctz::civil_hour> IndexPattern::end_of_period(std::string_view member) const {
  const auto date = std::ranges::find(parts_, PartKind::date, &Part::kind);
  const size_t start = std::any_of(parts_.begin(), date, varies_in_length)
                           ? member.size() - length_of(date, parts_.end())
                           : length_of(parts_.begin(), date);
  const auto fields = start < member.size() ? parse_date(date->format, member.substr(start)) : std::nullopt;
  return fields ? end_of(*fields) : std::nullopt;
}

bool Family::ignores(std::string_view member) const {
  if (ignore_older.count() == 0) return false;
  const auto end = pattern.end_of_period(member);
  return end && std::chrono::hours{*end - cctz::civil_hour{1970}} <=
                    duration_cast<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch()) -
                        ignore_older;
}

std::string format_date(std::string_view format, cctz::civil_hour time) {
  // An ISO week belongs to the year of its Thursday.
  const auto thursday = [&] { return cctz::next_weekday(cctz::civil_day{time} - 4, cctz::weekday::thursday); };
  const auto value_of = [&](char field) -> int64_t {
    switch (field) {
      case 'Y': return time.year();
      case 'm': return time.month();
      case 'd': return time.day();
      case 'H': return time.hour();
      case 'G': return thursday().year();
      default: return (cctz::get_yearday(thursday()) + 6) / 7;
    }
  };
  std::string text;
  for (size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%') text += format[at];
    if (format[at] != '%') continue;
    const char field = format[++at];
    fmt::format_to(std::back_inserter(text), "{:0{}}", value_of(field), digits_of(field));
  }
  return text;
}

std::string lower_case_name(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return lower_case(text);
  static const std::locale kUnicode{"C.UTF-8"};
  auto wide = boost::locale::conv::utf_to_utf<wchar_t>(std::string{text});
  std::use_facet<std::ctype<wchar_t>>(kUnicode).tolower(wide.data(), wide.data() + wide.size());
  return boost::locale::conv::utf_to_utf<char>(wide);
}

// Only numbers below 10,000 count, so that a member may end in a month such as 202603.
bool has_generation_number(std::string_view name) {
  constexpr size_t kSize = std::string_view{"-000001"}.size();
  const auto ending = name.substr(name.size() - std::min(name.size(), kSize));
  return ending.size() == kSize && ending.starts_with("-00") && ending.find_first_not_of("0123456789", 1) == name.npos;
}

// A name that starts with a dot may be that of a system index.
bool can_name_member(std::string_view name) {
  return !name.starts_with('.') && !has_generation_number(name) && config::is_index_name(name);
}

bool covers(const std::string& place, const std::string& other) {
  if (place == other) return true;
  return is_anywhere(place) && !is_anywhere(other) && fnmatch(place.c_str() + 1, other.c_str(), 0) == 0;
}

}  // namespace tailrace
