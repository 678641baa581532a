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
constexpr double kErrorOfDouble = 5e-16;  // The parser may be off by one in the last bit.
constexpr double kErrorOfFloat = 3e-7;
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

bool same(const value& a, const value& b, double tolerance = kErrorOfDouble) {
  if (a.is_number() && b.is_number() && (a.is_double() || b.is_double()))
    return std::abs(a.to_number<double>() - b.to_number<double>()) <= std::abs(a.to_number<double>()) * tolerance;
  const auto alike = [&](const value& one, const value& other) { return same(one, other, tolerance); };
  if (a.is_array() && b.is_array()) return std::ranges::equal(a.get_array(), b.get_array(), alike);
  if (!a.is_object() || !b.is_object()) return a == b;
  return a.get_object().size() == b.get_object().size() && std::ranges::all_of(a.get_object(), [&](const auto& member) {
           const value* other = b.get_object().if_contains(member.key());
           return other != nullptr && alike(member.value(), *other);
         });
}

const value& field_of(const value& document, std::string_view name) {
  static const value kNone;
  const value* member = object_at(document, "").if_contains(name);
  return member != nullptr ? *member : kNone;
}

// A source that is made up from the indexed values has its arrays sorted, and its dates and numbers in another form.
bool keeps_source(const value& mappings, const value& settings) {
  if (!at_path(mappings, "/_source").is_null() || text_at(settings, "/index/derived_source/enabled") == "true")
    return false;
  if (const auto mode = lower_case(text_at(settings, "/index/mapping/source/mode")); !mode.empty())
    return mode == "stored";
  const auto kind = lower_case(text_at(settings, "/index/mode"));
  return kind != "logsdb" && kind != "time_series";
}

// Unless a setting says otherwise, it depends on the release that created the index. Serverless does not tell which.
bool returns_vectors(const value& settings) {
  if (const auto excludes = text_at(settings, "/index/mapping/exclude_source_vectors"); !excludes.empty())
    return excludes == "false";
  constexpr long kFirstOfRelease9 = 9'000'000;
  const long created = std::strtol(text_at(settings, "/index/version/created").c_str(), nullptr, 10);
  return created > 0 && created < kFirstOfRelease9;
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

Comparison::Comparison(const value& mappings, const value& settings)
    : source_is_whole_{keeps_source(mappings, settings)} {
  find_vectors(mappings, "", returns_vectors(settings) ? Vector::rounded : Vector::left_out);
}

void Comparison::find_vectors(const value& mapping, const std::string& path, Vector usual) {
  for (const auto& [name, field] : object_at(mapping, "/properties")) {
    const std::string own_path = path + std::string{name};
    const auto type = text_at(field, "/type");
    if (type == "dense_vector" || type == "sparse_vector" || type == "rank_vectors") vectors_[own_path] = usual;
    if (type == "knn_vector") vectors_[own_path] = Vector::rounded;
    if (type == "semantic_text") vectors_[own_path] = Vector::inferred;
    find_vectors(field, own_path + ".", usual);
  }
}

// Whether the handling of vectors can explain the difference. It may also drop the objects and arrays that it empties.
bool Comparison::may_come_back_as(const value& sent, const value& stored, const std::string& path) const {
  if (const auto vector = vectors_.find(path); vector != vectors_.end()) {
    // Before 8.18, Elasticsearch puts an object with the text and its embeddings in place of the text.
    if (vector->second == Vector::inferred) return same(sent, stored.is_object() ? field_of(stored, "text") : stored);
    return (vector->second == Vector::left_out && stored.is_null()) || same(sent, stored, kErrorOfFloat);
  }
  if (const auto* items = sent.if_array()) {
    const auto fits = [&](const value& one, const value& other) { return may_come_back_as(one, other, path); };
    if (stored.is_array() && !stored.get_array().empty()) return std::ranges::equal(*items, stored.get_array(), fits);
    return (stored.is_null() || stored.is_array()) &&
           std::ranges::all_of(*items, [&](const value& item) { return fits(item, nullptr); });
  }
  if (!sent.is_object() || !(stored.is_object() || stored.is_null())) return same(sent, stored);
  const auto fits = [&](const auto& member) {
    const std::string name{member.key()};
    return may_come_back_as(field_of(sent, name), field_of(stored, name), path + "." + name);
  };
  const auto is_fine = [&](const auto& member) { return sent.get_object().contains(member.key()) || fits(member); };
  return std::ranges::all_of(sent.get_object(), fits) && std::ranges::all_of(object_at(stored, ""), is_fine);
}

Comparison::Result Comparison::compare(const Document& expected, std::string_view found) const {
  if (expected.body == found) return {};
  // An update passes every number of the document through a double.
  const bool updates = expected.plan->rule().write_updates;
  const value ours = parse(expected.body, !updates);
  const value theirs = parse(found, !updates);
  // So does the handling of vectors.
  const value ours_rounded = vectors_.empty() ? value{} : parse(expected.body, false);
  const value theirs_rounded = vectors_.empty() ? value{} : parse(found, false);
  std::vector<std::string> fields = expected.plan->document().field_names();
  for (const auto& [name, member] : object_at(theirs, "")) {
    if (!updates && name != "_inference_fields" && std::ranges::count(fields, name) == 0) fields.emplace_back(name);
  }
  Result result;
  for (const std::string& name : fields) {
    const value& wanted = field_of(ours, name);
    const value& stored = field_of(theirs, name);
    if (same(wanted, stored)) continue;
    if (!vectors_.empty() && may_come_back_as(field_of(ours_rounded, name), field_of(theirs_rounded, name), name)) {
      result.is_partial = true;
      continue;
    }
    result.differences.push_back(
        {name, shown(wanted), may_leak(*expected.plan, name, stored) ? "a value that is not shown" : shown(stored)});
  }
  return result;
}

}  // namespace tailrace
