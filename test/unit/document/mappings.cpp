#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "lib/base/errors.hpp"
#include "lib/document/mapping.hpp"
#include "test/unit/document/support.hpp"

namespace tailrace::test {
namespace {

using boost::json::object;

// Written with single quotes, to spare the escapes.
object parsed(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return boost::json::parse(text).as_object();
}

std::string shown(const boost::json::value& value) {
  std::string text = boost::json::serialize(value);
  std::ranges::replace(text, '"', '\'');
  return text;
}

Column sql(Type type, std::string sql_type, bool is_unsigned = false) {
  return {.name = "c", .type = type, .sql_type = std::move(sql_type), .is_unsigned = is_unsigned};
}

object properties_of(const Column& column, FieldType type = FieldType::natural,
                     SinkFlavour flavour = SinkFlavour::opensearch, Sizing sizing = Sizing::generous) {
  return properties(ObjectPlan{{.fields = {{"c", "", type}}}, table_of({column}), "UTC"}, flavour, sizing);
}

object body_of(const object& properties, const std::vector<Rule>& rules, bool require_routing = false) {
  std::vector<const Rule*> pointers;
  pointers.reserve(rules.size());
  for (const Rule& rule : rules) pointers.push_back(&rule);
  return create_index_body(properties, pointers, require_routing);
}

Rule with_mapping(const std::string& body) {
  Rule rule = plain_rule();
  rule.mapping = boost::json::serialize(parsed(body));
  return rule;
}

Rule with_join(Join join) {
  Rule rule = plain_rule();
  rule.join = std::move(join);
  return rule;
}

constexpr const char* kText = "{'type':'text','fields':{'keyword':{'type':'keyword','ignore_above':256}}}";
constexpr const char* kStored = "{'type':'object','enabled':false}";

TEST_CASE("each column gets a mapping that takes all of its values") {
  Column place = sql(Type::geometry, "point");
  place.srid = 4326;
  using enum FieldType;
  const std::vector<std::tuple<Column, FieldType, std::string>> cases{
      {sql(Type::integer, "int", true), natural, "{'type':'long'}"},
      {sql(Type::integer, "bigint", true), natural, "{'type':'unsigned_long'}"},
      {column(Type::bit, 63), natural, "{'type':'long'}"},
      {column(Type::bit, 64), natural, "{'type':'unsigned_long'}"},
      {column(Type::decimal, 15, 2), natural, "{'type':'scaled_float','scaling_factor':1E2}"},
      {column(Type::decimal, 16, 2), natural, "{'type':'double'}"},
      {column(Type::decimal), natural, "{'type':'double','ignore_malformed':true}"},
      {column(Type::float32), natural, "{'type':'float'}"},
      {column(Type::timestamp), natural, "{'type':'date'}"},
      {column(Type::time), natural, "{'type':'keyword'}"},
      {column(Type::text, 20), natural, kText},
      {column(Type::binary), natural, "{'type':'binary'}"},
      {column(Type::json), natural, kStored},
      {place, natural, "{'type':'geo_point','ignore_malformed':true}"},
      {sql(Type::geometry, "point"), natural, kStored},
      {column(Type::inet6), natural, "{'type':'ip'}"},
      {array_of(Type::boolean), natural, "{'type':'boolean'}"},
      {column(Type::text), list, "{'type':'keyword','ignore_above':8191}"},
      {column(Type::text), json, kStored},
      {column(Type::json), FieldType::object, "{'type':'object','dynamic':true}"},
      {column(Type::binary), string, kText},
      {column(Type::integer), string, "{'type':'keyword'}"},
      {column(Type::binary, 16), uuid, "{'type':'keyword'}"},
      {column(Type::integer), epoch_millis, "{'type':'date'}"},
  };
  for (const auto& [column, type, expected] : cases) CHECK(shown(properties_of(column, type).at("c")) == expected);
}

TEST_CASE("a vector gets the sink's own type where that can hold it") {
  const auto mapping = [](uint32_t size, SinkFlavour flavour) {
    return shown(properties_of(column(Type::vector, size), FieldType::natural, flavour).at("c"));
  };
  CHECK(mapping(3, SinkFlavour::elasticsearch) ==
        "{'type':'dense_vector','dims':3,'index':true,'similarity':'l2_norm'}");
  CHECK(mapping(3, SinkFlavour::elasticsearch_old) == "{'type':'dense_vector','dims':3}");
  CHECK(mapping(3, SinkFlavour::opensearch_knn) == "{'type':'knn_vector','dimension':3}");
  CHECK(mapping(3, SinkFlavour::opensearch) == "{'type':'float'}");
  CHECK(mapping(4097, SinkFlavour::elasticsearch) == "{'type':'float'}");
  CHECK(shown(body_of(parsed("{'v':{'type':'knn_vector'}}"), {}).at("settings")) == "{'index.knn':true}");
}

TEST_CASE("tables that differ on a field get a type that takes both") {
  const std::vector<std::tuple<std::string, std::string, std::string>> cases{
      {"{'type':'date'}", "{'type':'date'}", "{'type':'date'}"},
      {"{'type':'short'}", "{'type':'long'}", "{'type':'long'}"},
      {"{'type':'long'}", "{'type':'unsigned_long'}", "{'type':'double'}"},
      {"{'type':'scaled_float','scaling_factor':10}", "{'type':'scaled_float','scaling_factor':100}",
       "{'type':'double'}"},
      {"{'type':'date'}", "{'type':'long'}", kText},
      {"{'type':'geo_point'}", kText, kStored},
      {"{'type':'nested','properties':{'a':{'type':'ip'}}}", "{'properties':{'b':{'type':'ip'}}}",
       "{'type':'nested','properties':{'a':{'type':'ip'},'b':{'type':'ip'}}}"},
  };
  for (const auto& [a, b, both] : cases) {
    for (const auto& [first, second] : {std::pair{a, b}, std::pair{b, a}}) {
      object merged = parsed("{'c':" + first + "}");
      merge_properties(merged, parsed("{'c':" + second + ",'d':{'type':'long'}}"));
      CHECK(merged == parsed("{'c':" + both + ",'d':{'type':'long'}}"));
    }
  }
}

TEST_CASE("a rule's mapping adjusts a field of the same type, and replaces one of another") {
  const object generated = parsed("{'title':"s + kText + ",'code':" + kText + ",'extra':" + kStored +
                                  ",'parts':{'properties':{'n':{'type':'long'}}}}");
  const Rule rule = with_mapping(
      "{'settings':{'number_of_shards':5},'mappings':{'dynamic':'strict','properties':{"
      "'title':{'analyzer':'english'},'code':{'type':'keyword'},'extra':{'properties':{'a':{'type':'long'}}},"
      "'parts':{'type':'nested'},'own':{'type':'ip'}}}}");
  CHECK(
      body_of(generated, {rule}) ==
      parsed("{'settings':{'index.number_of_shards':5},'mappings':{'dynamic':'strict','properties':{"
             "'title':{'type':'text','fields':{'keyword':{'type':'keyword','ignore_above':256}},'analyzer':'english'},"
             "'code':{'type':'keyword'},'extra':{'properties':{'a':{'type':'long'}}},"
             "'parts':{'type':'nested','properties':{'n':{'type':'long'}}},'own':{'type':'ip'}}}}"));
}

TEST_CASE("the rules of an index share its join field") {
  const Rule parent = with_join({"kind", "order"});
  CHECK(
      shown(body_of({}, {parent, with_join({"kind", "item", "order"}), with_join({"kind", "note", "order"})}, true)) ==
      "{'mappings':{'_routing':{'required':true},'properties':{'kind':{'type':'join','relations':{'order':['item','"
      "note']}}}}}");
}

TEST_CASE("the sink's limits are raised where the rules need it, unless the user sets them") {
  object wide;
  for (int count = 0; count < 1000; ++count) wide["c" + std::to_string(count)] = parsed(kText);
  CHECK(shown(body_of(wide, {}).at("settings")) == "{'index.mapping.total_fields.limit':4000}");
  const std::string own = "{'mapping':{'total_fields.limit':3000}}";
  CHECK(shown(body_of(wide, {with_mapping("{'settings':" + own + "}")}).at("settings")) ==
        "{'index.mapping.total_fields.limit':3000}");

  const object stored = properties_of(column(Type::json));
  CHECK(shown(body_of(stored, {}).at("settings")) == "{'index.mapping.depth.limit':502}");
  CHECK_FALSE(create_index_body(stored, {}, false, SinkFlavour::elasticsearch).contains("settings"));

  Rule rule = plain_rule();
  rule.embeds.resize(1);
  rule.embeds[0].many = true;
  CHECK_FALSE(body_of({}, {rule}).contains("settings"));
  rule.embeds[0].max_rows = 50'000;
  CHECK(shown(body_of({}, {rule}).at("settings")) == "{'index.mapping.nested_objects.limit':50000}");
}

TEST_CASE("an existing field is a problem only where it may refuse a value of the column") {
  const std::vector<std::tuple<Column, std::string, bool>> cases{
      {sql(Type::integer, "int"), "{'type':'integer'}", true},
      {sql(Type::integer, "int", true), "{'type':'integer'}", false},
      {sql(Type::integer, "bigint"), "{'type':'keyword'}", true},
      {sql(Type::integer, "bigint"), "{'type':'unsigned_long'}", false},
      {sql(Type::integer, "bigint", true), "{'type':'long'}", false},
      {sql(Type::integer, "tinyint"), "{'type':'boolean'}", false},
      {column(Type::decimal, 8, 2), "{'type':'float'}", true},
      {column(Type::float64), "{'type':'float'}", false},
      {column(Type::text, 20), "{'type':'keyword'}", true},
      {column(Type::text), "{'type':'keyword'}", false},
      {column(Type::text), "{'type':'keyword','ignore_above':100}", true},
      {column(Type::text, 20), "{'type':'integer'}", false},
      {column(Type::text, 20), "{'type':'integer','ignore_malformed':true}", true},
      {column(Type::text, 20), "{'properties':{}}", false},
      {column(Type::datetime), "{'type':'date'}", true},
      {column(Type::datetime), "{'type':'date','format':'yyyy-MM-dd HH:mm:ss'}", false},
      {column(Type::json), kStored, true},
      {column(Type::json), kText, false},
  };
  for (const auto& [column, existing, fine] : cases) {
    CAPTURE(column.sql_type, existing);
    const object wanted = properties_of(column, FieldType::natural, SinkFlavour::opensearch, Sizing::least);
    CHECK(mapping_problems(wanted, parsed("{'properties':{'c':" + existing + "}}")).empty() == fine);
  }
}

TEST_CASE("a missing field is a problem where the mapping is strict, or would guess badly") {
  using Problems = std::vector<std::string>;
  const object wanted = parsed("{'parts':{'type':'nested','properties':{'a':{'type':'long'},'b':{'type':'long'}}}}");
  const std::string parts = "'properties':{'parts':{'type':'nested','properties':{'a':{'type':'long'}}}}";
  CHECK(mapping_problems(wanted, parsed("{" + parts + "}")).empty());
  CHECK(mapping_problems(wanted, parsed("{'dynamic':'strict'," + parts + "}")) ==
        Problems{"the mapping is strict and lacks the field parts.b"});
  CHECK(shown(missing_properties(wanted, parsed("{" + parts + "}"))) ==
        "{'parts':{'type':'nested','properties':{'b':{'type':'long'}}}}");
  CHECK(missing_properties(wanted, {{"properties", wanted}}).empty());

  CHECK(mapping_problems(properties_of(column(Type::json)), {}).size() == 1);
  CHECK(mapping_problems(properties_of(column(Type::json)), parsed("{'dynamic':'false'}")).empty());

  const object join = parsed("{'kind':{'type':'join','relations':{'order':['item']}}}");
  CHECK(mapping_problems(join, parsed("{'properties':{'kind':{'type':'join','relations':{'order':'item'}}}}")).empty());
  CHECK(mapping_problems(join, parsed("{'properties':{'kind':{'type':'join','relations':{'order':'note'}}}}")) ==
        Problems{"the join field kind lacks a relation that the rules name"});
}

}  // namespace
}  // namespace tailrace::test
