// Computed fields, names with dots, and plucked values.
#include <boost/json/parse.hpp>
#include <functional>

#include "lib/document/document_plan.hpp"
#include "lib/document/mapping.hpp"
#include "test/unit/document/support.hpp"

namespace tailrace::test {
namespace {

using Names = std::vector<std::string>;

Table goods() {
  return table_of(
      {named("id", column(Type::integer)), named("name", column(Type::text)), named("width", column(Type::integer))});
}

Computed expression(Field field) { return {std::move(field), "tailrace.toml:20", "f()"}; }
Computed constant(std::string name, std::string json) {
  return {{std::move(name)}, "tailrace.toml:20", "", std::move(json)};
}

std::string members_of(const ObjectPlan& plan, const Values& values) {
  Buffer out;
  plan.write_members(cells(values), out);
  return std::string{out.view()};
}

std::string plucked(const ObjectPlan& plan, const Values& values) {
  Buffer out;
  plan.write_plucked(cells(values), out);
  return std::string{out.view()};
}

TEST_CASE("computed fields follow the columns, and replace those of their name") {
  Rule rule = plain_rule();
  rule.computed = {expression({"total"}), constant("from", R"("{database}.{table}")"),
                   expression({"name", "", FieldType::list, "; "})};
  Table table = goods();
  table.name.table = "t\"";
  const Table results{.columns = {column(Type::decimal, 8, 2), column(Type::text)}};
  const DocumentPlan plan{rule, table, "UTC", Binding::strict, &results};
  CHECK(members_of(plan.object(), {"1", "x", "3", "2.5", "a,b; c; "}) ==
        R"("id":1,"width":3,"total":2.50,"from":"shop.t\"","name":["a,b","c",""])");
  CHECK(plan.needed_columns() == std::vector<size_t>{0, 2});
  CHECK_FALSE(plan.field_of(1));
  CHECK_THROWS_WITH(members_of(plan.object(), {"1", "x", "3", "many", {}}), ContainsSubstring("total is not a number"));

  const std::string without_sql = R"("id":1,"from":"shop.t\"")";
  CHECK(members_of(plan.object(), {"1", "x", {}, {}, {}}) == without_sql);
  CHECK(members_of(plan.object(), {"1", "x", {}}) == without_sql);
  const DocumentPlan untyped{rule, table, "UTC"};
  CHECK(members_of(untyped.object(), {"1", "x", {}, "2.5", "a"}) == without_sql);
  CHECK(untyped.field_names() == Names{"id", "width", "total", "from", "name"});
}

TEST_CASE("names with a common start share an object, which needs a value") {
  Rule rule = plain_rule();
  rule.fields = {{"id", "size.code", FieldType::natural, "", R"({"type":"keyword"})"}, {"width", "size.cm.wide"}};
  rule.computed = {expression({"size.cm.high"})};
  const Table results{.columns = {column(Type::float64)}};
  const ObjectPlan plan{rule, goods(), "UTC", Binding::strict, &results};
  CHECK(members_of(plan, {"1", "x", "3", "4"}) == R"("size":{"code":1,"cm":{"wide":3,"high":4}},"name":"x")");
  CHECK(members_of(plan, {{}, {}, {}, "4"}) == R"("size":{"cm":{"high":4}})");
  CHECK(members_of(plan, {{}, "x", {}, "NaN"}) == R"("name":"x")");
  CHECK(plan.field_names() == Names{"size", "name"});

  const auto wanted = properties(plan, SinkFlavour::opensearch);
  CHECK(wanted.at("size") == boost::json::parse(R"({"properties": {"code": {"type": "keyword"},
    "cm": {"properties": {"wide": {"type": "long"}, "high": {"type": "double"}}}}})"));
  CHECK(mapping_problems(wanted, {{"properties", wanted}}).empty());
  const auto narrow = boost::json::parse(R"({"properties": {"size": {"properties": {"cm": {"type": "long"}}}}})");
  CHECK_THAT(mapping_problems(wanted, narrow.as_object()).at(0), ContainsSubstring("size.cm is mapped as long"));
}

TEST_CASE("a constant is mapped by its JSON type") {
  const auto [json, type] = GENERATE(table<std::string, std::string>({{R"("a")", "keyword"},
                                                                      {"1", "long"},
                                                                      {"1.0", "double"},
                                                                      {"true", "boolean"},
                                                                      {"[1,0.5]", "double"},
                                                                      {"[]", "keyword"},
                                                                      {R"({"a":1})", "object"}}));
  const Shape shape{.computed = {constant("k", json)}};
  const auto all = properties(ObjectPlan{shape, goods(), "UTC"}, SinkFlavour::opensearch);
  CHECK(all.at("k").at("type").as_string() == type);
}

TEST_CASE("a plucked value stands alone") {
  Embed embed;
  embed.pluck = "WIDTH";
  embed.fields = {{"width", "", FieldType::string}};
  embed.computed = {expression({"unused"}), expression({"double"})};
  const Table results{.columns = {column(Type::text), column(Type::integer)}};
  const ObjectPlan of_column{embed, goods(), "UTC", Binding::strict, &results};
  CHECK(plucked(of_column, {"1", "x", "3"}) == R"("3")");
  CHECK(plucked(of_column, {"1", "x", {}}) == "null");
  CHECK(of_column.mapped() == std::vector<size_t>{2});
  CHECK(plucked_mapping(of_column, SinkFlavour::opensearch).at("type") == "keyword");

  embed.pluck = "double";
  const ObjectPlan of_computed{embed, goods(), "UTC", Binding::strict, &results};
  CHECK(plucked(of_computed, {"1", "x", "3", "y", "6"}) == "6");
  CHECK(of_computed.mapped().empty());
  CHECK(plucked_mapping(of_computed, SinkFlavour::opensearch).at("type") == "long");

  embed.order_by = {{"double"}};
  CHECK_THROWS_WITH(ObjectPlan(embed, goods(), "UTC"), ContainsSubstring("`order_by` names the computed field double"));
}

TEST_CASE("a mistake with a computed field or a dot is named with its line") {
  const std::vector<std::pair<std::function<void(Rule&)>, std::string>> cases{
      {[](Rule& rule) { rule.id = {"total"}; }, ":15: `id` names the computed field total"},
      {[](Rule& rule) { rule.routing = "total"; }, ":16: `routing` names the computed field total"},
      {[](Rule& rule) { rule.where = "id > 0 AND total > 1"; }, "put the condition in `where_sql`"},
      {[](Rule& rule) { rule.columns = {"total"}; }, ":11: `columns` names the computed field total"},
      {[](Rule& rule) {
         rule.fields.push_back({"name", "total"});
       },
       ":20: the field name \"total\" of shop.t is used twice"},
      {[](Rule& rule) {
         rule.fields.push_back({"name", "total.a"});
       },
       "clashes with \"total.a\""},
      {[](Rule& rule) { rule.computed[0].column = "name.en"; }, ":20: the field name \"name.en\" of shop.t clashes"},
      {[](Rule& rule) { rule.computed[0].column = "a..b"; }, "has a blank part"},
      {[](Rule& rule) { rule.computed[0].column = std::string(20, '.'); }, "limit of 16 parts"},
      {[](Rule& rule) { rule.computed[0].column = "_id.a"; }, "keeps for itself"},
      {[](Rule& rule) { rule.computed[0].type = FieldType::list; }, ":20: the `type` of total does not apply"},
  };
  const Table results{.columns = {column(Type::integer)}};
  for (const auto& [change, words] : cases) {
    Rule rule = plain_rule();
    rule.computed = {expression({"total"})};
    change(rule);
    CHECK_THROWS_WITH(DocumentPlan(rule, goods(), "UTC", Binding::strict, &results), ContainsSubstring(words));
  }
  CHECK_THROWS_WITH(DocumentPlan(plain_rule(), table_of({named("a.b", column(Type::integer))}), "UTC"),
                    ContainsSubstring("has a dot"));
}

}  // namespace
}  // namespace tailrace::test
