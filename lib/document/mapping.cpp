// Derives a mapping's properties from columns.
#include "lib/document/mapping.hpp"

#include <boost/json/parse.hpp>
#include <cmath>

#include "lib/base/json.hpp"
#include "lib/document/field_names.hpp"
#include "lib/document/mapped_field.hpp"

namespace tailrace {
namespace {

using boost::json::object;

// A term holds 32,766 bytes, and a character takes up to four.
constexpr uint32_t kLongestKeyword = 8191;
constexpr uint32_t kExactDigitsOfDouble = 15;
constexpr uint32_t kMostDigitsOfDouble = 308;

object of_type(std::string_view type) { return {{"type", type}}; }
object stored_only() { return {{"type", "object"}, {"enabled", false}}; }
object keyword_of_any_length() { return {{"type", "keyword"}, {"ignore_above", kLongestKeyword}}; }
object dynamic_object() { return {{"type", "object"}, {"dynamic", true}}; }
object text() { return {{"type", "text"}, {"fields", {{"keyword", {{"type", "keyword"}, {"ignore_above", 256}}}}}}; }
object tolerant(std::string_view type) { return {{"type", type}, {"ignore_malformed", true}}; }

bool is_short(const Column& column) { return column.length > 0 && column.length <= kLongestKeyword / 2; }

// The bits of a signed integer that holds every value of the column.
uint32_t signed_bits(const Column& column) {
  if (column.type == Type::year) return 16;
  if (column.type == Type::bit) return column.length == 0 ? 65 : column.length + 1;
  constexpr std::array<std::pair<std::string_view, uint32_t>, 7> kBits{
      {{"tinyint", 8}, {"smallint", 16}, {"int2", 16}, {"mediumint", 24}, {"int", 32}, {"integer", 32}, {"int4", 32}}};
  const auto found = std::ranges::find_if(kBits, [&](const auto& each) { return each.first == column.sql_type; });
  return (found == kBits.end() ? 64 : found->second) + (column.is_unsigned ? 1 : 0);
}

object integer(const Column& column, Sizing sizing) {
  const uint32_t bits = signed_bits(column);
  if (bits > 64) return of_type("unsigned_long");
  if (bits > 32 || sizing == Sizing::generous) return of_type("long");
  if (bits > 16) return of_type("integer");
  return of_type(bits > 8 ? "short" : "byte");
}

object decimal(const Column& column) {
  if (column.length == 0 || column.length > kMostDigitsOfDouble) return tolerant("double");
  if (column.length > kExactDigitsOfDouble) return of_type("double");
  return {{"type", "scaled_float"}, {"scaling_factor", std::pow(10.0, column.scale)}};
}

object vector(const Column& column, SinkFlavour flavour) {
  const auto at_most = [&](uint32_t dimensions) { return column.length > 0 && column.length <= dimensions; };
  using enum SinkFlavour;
  if ((flavour == elasticsearch || flavour == elasticsearch_serverless) && at_most(4096)) {
    // The default, cosine, refuses a vector of zeros.
    return {{"type", "dense_vector"}, {"dims", column.length}, {"index", true}, {"similarity", "l2_norm"}};
  }
  if ((flavour == elasticsearch_old || flavour == elasticsearch_oldest) && at_most(2048))
    return {{"type", "dense_vector"}, {"dims", column.length}};
  if (flavour == SinkFlavour::opensearch_knn && at_most(16'000))
    return {{"type", "knn_vector"}, {"dimension", column.length}};
  return of_type("float");
}

object prose(const Column& column, Sizing sizing) {
  return sizing == Sizing::least && is_short(column) ? of_type("keyword") : text();
}

object natural(const Column& column, SinkFlavour flavour, Sizing sizing) {
  switch (column.type) {
    case Type::integer:
    case Type::year:
    case Type::bit: return integer(column, sizing);
    case Type::decimal: return decimal(column);
    case Type::float32: return of_type("float");
    case Type::float64: return of_type("double");
    case Type::date:
    case Type::datetime:
    case Type::timestamp: return of_type("date");
    case Type::text: return prose(column, sizing);
    case Type::binary: return of_type("binary");
    case Type::json: return stored_only();
    case Type::geometry:
      if (column.sql_type != "point" || column.srid != 4326U) return stored_only();
      // It is tolerant because MariaDB does not check a point's range.
      return tolerant(flavour == SinkFlavour::elasticsearch_oldest ? "geo_shape" : "geo_point");
    case Type::vector: return vector(column, flavour);
    case Type::inet4:
    case Type::inet6: return of_type("ip");
    case Type::boolean: return of_type("boolean");
    case Type::time:
    case Type::enumeration:
    case Type::set:
    case Type::uuid: break;
  }
  return of_type("keyword");
}

object field_for(const ValueFormat& format, SinkFlavour flavour, Sizing sizing) {
  const Column& column = format.column;
  const bool any_length = column.type == Type::text || column.type == Type::binary;
  const bool short_enough = column.type == Type::set || column.type == Type::enumeration ||
                            (any_length && sizing == Sizing::least && is_short(column));
  switch (format.type) {
    case FieldType::natural: break;
    case FieldType::boolean: return of_type("boolean");
    case FieldType::json: return stored_only();
    case FieldType::object: return dynamic_object();
    case FieldType::epoch_seconds:
    case FieldType::epoch_millis: return of_type("date");
    case FieldType::uuid:
      return column.type == Type::text && !is_short(column) ? keyword_of_any_length() : of_type("keyword");
    case FieldType::string:
      if (any_length || column.type == Type::json) return prose(column, sizing);
      if (column.type == Type::geometry || column.type == Type::vector || column.type == Type::set ||
          (column.type == Type::decimal && column.length == 0)) {
        return keyword_of_any_length();
      }
      return of_type("keyword");
    case FieldType::list:
    case FieldType::hex: return short_enough ? of_type("keyword") : keyword_of_any_length();
  }
  return natural(column, flavour, sizing);
}

object widest_number(const MappedField& a, const MappedField& b) {
  const bool integers = a.width() && b.width() && !a.type().ends_with("float") && !b.type().ends_with("float");
  if (integers) return of_type(a.width() > b.width() ? a.type() : b.type());
  return a.find("ignore_malformed") != nullptr || b.find("ignore_malformed") != nullptr ? tolerant("double")
                                                                                        : of_type("double");
}

// Returns a field mapping that accepts the values of both.
object taking_both(const MappedField& a, const MappedField& b) {
  const auto both = [&](auto test) { return test(a) && test(b); };
  if (both([](const MappedField& each) { return each.is_object() && each.find("properties") != nullptr; })) {
    object members = a.members("properties");
    merge_properties(members, b.members("properties"));
    return {{"type", a.type() == "nested" ? a.type() : b.type()}, {"properties", std::move(members)}};
  }
  if (both([](const MappedField& each) { return each.is_number() || each.is_vector(); })) return widest_number(a, b);
  if (both([](const MappedField& each) { return each.type() == "keyword"; })) return keyword_of_any_length();
  if (both([](const MappedField& each) { return !each.is_object() && !each.type().starts_with("geo_"); }))
    return text();
  return stored_only();
}

object constant_field(const boost::json::value& constant) {
  if (constant.is_bool()) return of_type("boolean");
  if (constant.is_number()) return of_type(constant.is_double() ? "double" : "long");
  if (constant.is_object()) return dynamic_object();
  if (constant.is_string())
    return constant.get_string().size() > kLongestKeyword ? keyword_of_any_length() : of_type("keyword");
  object all;
  for (const auto& item : constant.as_array()) {
    object one = constant_field(item);
    all = all.empty() || all == one ? std::move(one) : taking_both(MappedField{all}, MappedField{one});
  }
  return all.empty() ? of_type("keyword") : all;
}

object member_field(const ObjectPlan::Member& member, SinkFlavour flavour, Sizing sizing) {
  if (!member.mapping.empty()) return boost::json::parse(member.mapping).as_object();
  if (!member.constant.empty()) return constant_field(boost::json::parse(member.constant));
  return field_for(member.value.format(), flavour, sizing);
}

}  // namespace

object properties(const ObjectPlan& plan, SinkFlavour flavour, Sizing sizing) {
  object fields;
  for (const auto& member : plan.members()) {
    const auto path = split_at_dots(member.name);
    object* inner = &fields;
    for (size_t at = 0; at + 1 < path.size(); ++at)
      inner = &member_object(member_object(*inner, path[at]), "properties");
    (*inner)[path.back()] = member_field(member, flavour, sizing);
  }
  return fields;
}

object plucked_mapping(const ObjectPlan& plan, SinkFlavour flavour, Sizing sizing) {
  return plan.members().empty() ? object{} : member_field(plan.members().front(), flavour, sizing);
}

void merge_properties(object& into, const object& more) {
  for (const auto& entry : more) {
    auto& field = into.emplace(entry.key(), entry.value()).first->value();
    if (field != entry.value()) field = taking_both(MappedField{field}, MappedField{entry.value()});
  }
}

}  // namespace tailrace
