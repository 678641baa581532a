#include "lib/engine/reader/difference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cmath>

#include "lib/base/json.hpp"
#include "protocol/charset.hpp"
#include "protocol/json/write.hpp"

namespace tailrace {
namespace {

using boost::json::value;

constexpr long kDigitsOfDouble = 15;
constexpr size_t kLongestShown = 200;

// A parser would round numbers with more digits than a double has, and so hide a difference. Quoting prevents that.
std::string with_long_numbers_quoted(std::string_view text) {
  std::string out;
  for (size_t at = 0; at < text.size();) {
    size_t end = at + 1;
    const bool is_number = text[at] == '-' || std::isdigit(static_cast<unsigned char>(text[at])) != 0;
    if (text[at] == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      ++end;
    } else if (is_number) {
      end = text.find_first_not_of("0123456789+-.eE", at);
    }
    const auto token = text.substr(at, end - at);
    const bool quoted =
        is_number && std::ranges::count_if(token, [](char c) { return c >= '0' && c <= '9'; }) > kDigitsOfDouble;
    out.append(quoted ? "\"" : "").append(token).append(quoted ? "\"" : "");
    at += token.size();
  }
  return out;
}

value parse(std::string_view text, bool exact) {
  boost::json::error_code ignored;
  return boost::json::parse(exact ? with_long_numbers_quoted(text) : text, ignored, {},
                            {.max_depth = 2 * json::kMaxDepth});
}

bool same(const value& a, const value& b) {
  if (a.is_number() && b.is_number() && (a.is_double() || b.is_double())) {
    // The parser may be off by one in the last bit.
    return std::abs(a.to_number<double>() - b.to_number<double>()) <= std::abs(a.to_number<double>()) * 5e-16;
  }
  if (a.is_array() && b.is_array()) return std::ranges::equal(a.get_array(), b.get_array(), same);
  if (!a.is_object() || !b.is_object()) return a == b;
  return a.get_object().size() == b.get_object().size() && std::ranges::all_of(a.get_object(), [&](const auto& member) {
           const value* other = b.get_object().if_contains(member.key());
           return other != nullptr && same(member.value(), *other);
         });
}

std::string shown(const value& field) {
  if (field.is_null()) return {};
  // The serializer would write 95.0 as 9.5E1.
  if (field.is_double()) return fmt::format("{}", field.get_double());
  return shortened(boost::json::serialize(field), kLongestShown);
}

// An index may still hold a column from before it was left out, and under any name. So if a shape leaves columns out,
// any field that the shape does not make may be such a column.
bool holds_left_out(const std::string& field, const value& stored, const Shape& shape,
                    const std::vector<std::string>& own_fields, const std::vector<EmbedPlan>& embeds) {
  if (std::ranges::count(own_fields, field) == 0) return !shape.exclude.empty() || !shape.columns.empty();
  const auto plan = std::ranges::find(embeds, field, [](const EmbedPlan& one) { return one.embed->field; });
  if (plan == embeds.end()) return false;
  const auto leaks = [&](const value& embedded) {
    return std::ranges::any_of(object_at(embedded, ""), [&](const auto& member) {
      return holds_left_out(member.key(), member.value(), *plan->embed, plan->object.field_names(), plan->embeds);
    });
  };
  return stored.is_array() ? std::ranges::any_of(stored.get_array(), leaks) : leaks(stored);
}

}  // namespace

bool may_leak(const RoutePlan& plan, const std::string& field, const value& stored) {
  return holds_left_out(field, stored, plan.rule(), plan.document().field_names(), plan.embeds());
}

Comparison::Comparison(const value& mappings) : source_is_whole_{at_path(mappings, "/_source").is_null()} {
  for (const auto& [field, mapping] : object_at(mappings, "/properties")) {
    if (text_at(mapping, "/type") == "dense_vector") vectors_.emplace(field);
  }
}

std::vector<Difference> Comparison::differences(const Document& expected, std::string_view found) const {
  if (expected.body == found) return {};
  // An update passes every number of the document through a double.
  const bool updates = expected.plan->rule().write_updates;
  const value ours = parse(expected.body, !updates);
  const value theirs = parse(found, !updates);
  std::vector<std::string> fields = expected.plan->document().field_names();
  for (const auto& [name, member] : object_at(theirs, "")) {
    if (!updates && std::ranges::count(fields, name) == 0) fields.emplace_back(name);
  }
  const auto field_of = [](const value& document, const std::string& name) -> const value& {
    static const value kNone;
    const value* member = object_at(document, "").if_contains(name);
    return member != nullptr ? *member : kNone;
  };
  std::vector<Difference> result;
  for (const std::string& name : fields) {
    const value& wanted = field_of(ours, name);
    const value& stored = field_of(theirs, name);
    if (same(wanted, stored) || (stored.is_null() && vectors_.contains(name))) continue;
    result.push_back(
        {name, shown(wanted), may_leak(*expected.plan, name, stored) ? "a value that is not shown" : shown(stored)});
  }
  return result;
}

}  // namespace tailrace
