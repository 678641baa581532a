#include <functional>
#include <set>

#include "lib/base/digest.hpp"
#include "lib/base/errors.hpp"
#include "lib/document/document_plan.hpp"
#include "lib/document/fingerprint.hpp"
#include "test/unit/document/support.hpp"

namespace tailrace::test {
namespace {

using Change = std::function<void(Rule&)>;
using Places = std::vector<size_t>;

Table items() {
  return table_of({named("id", column(Type::integer)), named("order_id", column(Type::integer)),
                   named("tags", column(Type::text, 20)), named("sold", column(Type::date))});
}

Embed embed_at(std::string field) {
  Embed embed;
  embed.field = std::move(field);
  return embed;
}

std::string document(const DocumentPlan& plan, const Values& values, std::string_view embedded = "") {
  Buffer out;
  plan.write_document(cells(values), embedded, out);
  return std::string{out.view()};
}

std::string routing(const DocumentPlan& plan, const Values& values) {
  Buffer out;
  plan.write_routing(cells(values), out);
  return std::string{out.view()};
}

IdWriter id_writer(const std::vector<Column>& columns, const std::string& prefix = "") {
  Places places;
  while (places.size() < columns.size()) places.push_back(places.size());
  return {prefix, places, table_of(columns), "Europe/Berlin"};
}

std::string id_of(const IdWriter& writer, const Values& values) {
  Buffer out;
  out.append("a:%");
  writer.write(cells(values), out);
  return std::string{out.view(3)};
}

TEST_CASE("fields stand in column order, without NULLs") {
  Rule rule = plain_rule();
  rule.columns = {"sold", "TAGS", "order_id"};
  rule.fields = {{"tags", "the \"labels\"", FieldType::list}};
  rule.embeds = {embed_at("order")};
  const DocumentPlan plan{rule, items(), "UTC"};
  CHECK(document(plan, {"1", "2", "a", "2024-02-29"}) ==
        R"({"order_id":2,"the \"labels\"":["a"],"sold":"2024-02-29"})");
  CHECK(document(plan, {"1", {}, "", "0000-00-00"}, R"("order":{})") == R"({"the \"labels\"":[],"order":{}})");
  CHECK(document(plan, {"1", {}, {}, "0000-00-00"}, R"("order":{})") == R"({"order":{}})");
  CHECK(document(plan, {"1", {}, {}, {}}) == "{}");
  CHECK(plan.field_names() == std::vector<std::string>{"order_id", "the \"labels\"", "sold", "order"});
  CHECK(plan.field_of(1) == "order_id");
  CHECK_FALSE(plan.field_of(0));
  CHECK_FALSE(plan.field_of(2));
}

TEST_CASE("a plan needs the columns of its fields, id, routing and filter, and no others") {
  Rule rule = plain_rule();
  rule.exclude = {"id", "order_id", "tags"};
  CHECK(DocumentPlan(rule, items(), "UTC").needed_columns() == Places{0, 3});
  rule.where = "tags <> ''";
  CHECK(DocumentPlan(rule, items(), "UTC").needed_columns() == Places{0, 2, 3});
  rule.routing = "order_id";
  CHECK(DocumentPlan(rule, items(), "UTC").needed_columns() == Places{0, 1, 2, 3});
}

TEST_CASE("only a column that always has a value routes every row") {
  Table table = items();
  table.columns[2].nullable = false;
  Rule rule = plain_rule();
  for (const std::string name : {"id", "order_id", "tags"}) {
    rule.routing = name;
    CHECK(DocumentPlan(rule, table, "UTC").always_routed() == (name == "id"));
  }
  const DocumentPlan plan{rule, table, "UTC"};
  CHECK(routing(plan, {"1", "2", "a:b", {}}) == "a:b");
  CHECK(routing(plan, {"1", "2", {}, {}}).empty());
}

TEST_CASE("a child names its parent, and goes to its shard") {
  Rule rule = plain_rule();
  rule.columns = {"id"};
  rule.join = Join{"kind", "order"};
  CHECK(document({rule, items(), "UTC"}, {"1", {}, {}, {}}) == R"({"id":1,"kind":{"name":"order"}})");

  rule.join = Join{"kind", "item", "order", "order_id", "{database}-"};
  const DocumentPlan child{rule, items(), "UTC"};
  CHECK(document(child, {"1", "007", {}, {}}) == R"({"id":1,"kind":{"name":"item","parent":"shop-7"}})");
  CHECK(routing(child, {"1", "007", {}, {}}) == "shop-7");
  CHECK(child.always_routed());
  CHECK_THROWS_WITH(document(child, {"1", {}, {}, {}}), ContainsSubstring("order_id is NULL"));

  rule.routing = "tags";
  const DocumentPlan grandchild{rule, items(), "UTC"};
  CHECK(routing(grandchild, {"1", "7", "root", {}}) == "root");
  CHECK(grandchild.needed_columns() == Places{0, 1, 2});
}

TEST_CASE("a mistake in a rule is named with its line") {
  const std::vector<std::tuple<Change, std::string, std::string>> cases{
      {[](Rule& rule) { rule.columns = {"tagz"}; }, ":11", "did you mean \"tags\""},
      {[](Rule& rule) { rule.exclude = {"password"}; }, ":12", "its columns are id, order_id"},
      {[](Rule& rule) {
         rule.fields = {{"tags", "sold"}};
       },
       ":13", "used twice"},
      {[](Rule& rule) {
         rule.fields = {{"tags"}, {"TAGS"}};
       },
       ":13", "TAGS twice"},
      {[](Rule& rule) {
         rule.fields = {{"tags", "sold.b"}};
       },
       ":13", "both a value and an object"},
      {[](Rule& rule) {
         rule.fields = {{"tags", " "}};
       },
       ":13", "blank"},
      {[](Rule& rule) {
         rule.fields = {{"tags", "_id"}};
       },
       ":13", "`as`"},
      {[](Rule& rule) {
         rule.fields = {{"tags", "", FieldType::epoch_millis}};
       },
       ":13", "are for integers"},
      {[](Rule& rule) {
         rule.fields = {{"tags", "t"}}, rule.exclude = {"tags"};
       },
       ":13", "leaves out"},
      {[](Rule& rule) { rule.embeds = {embed_at("tags")}, rule.embeds[0].origin = rule.origin; }, ":10", "used twice"},
      {[](Rule& rule) { rule.id = {"order_id"}; }, ":15", "covers no unique key"},
      {[](Rule& rule) { rule.routing = "tenant"; }, ":16", "tenant"},
      {[](Rule& rule) {
         rule.join = Join{"tags", "order"};
       },
       ":17", "used twice"},
      {[](Rule& rule) {
         rule.join = Join{"kind", "item", "order", "parent"};
       },
       ":17", "parent"},
  };
  for (const auto& [change, line, words] : cases) {
    Rule rule = plain_rule();
    change(rule);
    CHECK_THROWS_AS(DocumentPlan(rule, items(), "UTC"), SetupError);
    CHECK_THROWS_WITH(DocumentPlan(rule, items(), "UTC"),
                      ContainsSubstring("tailrace.toml" + line) && ContainsSubstring(words));
  }
}

TEST_CASE("an id needs a key, unless a query's author names one") {
  Table table = items();
  Rule rule = plain_rule();
  rule.id = {"tags", "id"};
  CHECK(DocumentPlan(rule, table, "UTC").id_columns() == Places{2, 0});
  table.keys.clear();
  CHECK_THROWS_WITH(DocumentPlan(plain_rule(), table, "UTC"), ContainsSubstring("shop.t has no primary key"));
  rule.query = "SELECT * FROM t";
  CHECK(DocumentPlan(rule, table, "UTC").id_columns() == Places{2, 0});
}

TEST_CASE("a lenient binding passes over columns that are gone, but not those that decide") {
  Rule rule = plain_rule();
  rule.columns = {"id", "gone"};
  rule.exclude = {"went"};
  rule.fields = {{"gone", "a"}, {"went", "b"}};
  CHECK(document({rule, items(), "UTC", Binding::lenient}, {"1", "2", "a", {}}) == R"({"id":1})");
  rule.where = "gone = 1";
  CHECK_THROWS_AS(DocumentPlan(rule, items(), "UTC", Binding::lenient), SetupError);
}

TEST_CASE("an id spells its key, and reads back as it") {
  const Column text = column(Type::text, 10);
  const std::vector<std::tuple<std::vector<Column>, Values, std::string>> cases{
      {{column(Type::integer)}, {"-42"}, "-42"},
      {{column(Type::decimal, 5, 2)}, {"1.50"}, "1.50"},
      {{column(Type::float64)}, {"1e+100"}, "1e+100"},
      {{column(Type::float64)}, {"NaN"}, "NaN"},
      {{column(Type::bit, 12)}, {"\0\1"s}, "1"},
      {{column(Type::boolean)}, {"t"}, "true"},
      {{column(Type::binary, 2)}, {"\xab\0"s}, "ab00"},
      {{column(Type::date)}, {"0000-00-00"}, "0000-00-00"},
      {{column(Type::date)}, {"infinity"}, "infinity"},
      {{column(Type::time, 0, 1)}, {"-01:02:03.0"}, "-01:02:03.0"},
      {{column(Type::timestamp)}, {"2024-03-31 02:30:00"}, "2024-03-31T02:30:00Z"},
      {{column(Type::datetime, 0, 2)}, {"2024-03-31 03:00:00.50"}, "2024-03-31T01:00:00.50Z"},
      {{column(Type::datetime)}, {"2024-03-31 02:30:00"}, "2024-03-31T02:30:00"},
      {{column(Type::datetime)}, {"0000-00-00 00:00:00"}, "0000-00-00T00:00:00"},
      {{text}, {"a:%\"é"}, "a:%\"é"},
      {{text, text}, {"x:y", "%3A"}, "x%3Ay:%253A"},
      {{text, text}, {"", ""}, ":"},
      {{column(Type::integer), column(Type::time)}, {"1", "10:00:00"}, "1:10%3A00%3A00"},
  };
  for (const auto& [columns, values, id] : cases) {
    CAPTURE(id);
    const IdWriter writer = id_writer(columns, "p:");
    CHECK(id_of(writer, values) == "p:" + id);
    const IdKey key = writer.key_of("p:" + id);
    CHECK(key.kind == IdKey::Kind::values);
    CHECK(Values(key.values.begin(), key.values.end()) == values);
  }
}

TEST_CASE("an id that no row gives is foreign") {
  const std::vector<std::pair<std::vector<Column>, std::vector<std::string>>> cases{
      {{column(Type::integer)}, {"", "01", "+1", "-0", "1.5", "NaN", "1 ", "x", "sha256:" + sha256_hex("")}},
      {{column(Type::decimal, 5, 2)}, {"1.5", ".50"}},
      {{column(Type::binary, 2)}, {"AB00", "abc", "-1"}},
      {{column(Type::bit, 8)}, {"256", "x"}},
      {{column(Type::datetime)}, {"2024-01-01T00:00:00", "2024-10-27T01:30:00Z", "2024-02-30T00:00:00Z", "Z"}},
      {{column(Type::text), column(Type::text)}, {"a", "a:b:c", "%:b", "%3a:b", "\xff:b"}},
  };
  for (const auto& [columns, ids] : cases) {
    for (const std::string& id : ids) {
      CAPTURE(id);
      CHECK(id_writer(columns).key_of(id).kind == IdKey::Kind::foreign);
    }
  }
  CHECK(id_writer({column(Type::integer)}, "a-").key_of("b-1").kind == IdKey::Kind::foreign);
}

TEST_CASE("an empty or overlong id is a digest") {
  const IdWriter bare = id_writer({column(Type::text, 10)});
  CHECK(id_of(bare, {""}) == "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  CHECK(bare.key_of(id_of(bare, {""})).kind == IdKey::Kind::opaque);

  const IdWriter prefixed = id_writer({column(Type::text, 600)}, "p-");
  CHECK(id_of(prefixed, {""}) == "p-");
  CHECK(id_of(prefixed, {std::string(510, 'a')}).size() == 512);
  const std::string id = id_of(prefixed, {std::string(511, 'a')});
  CHECK(id == "sha256:" + sha256_hex("p-" + std::string(511, 'a')));
  CHECK(prefixed.key_of(id).kind == IdKey::Kind::opaque);

  CHECK_THROWS_AS(id_of(bare, {std::nullopt}), BadValue);
  CHECK_THROWS_AS(id_of(bare, {"\xff"}), BadValue);
}

TEST_CASE("a fingerprint changes with whatever shapes documents, and with nothing else") {
  Rule base = plain_rule();
  base.table.text = "t";
  CHECK(fingerprint(base, "UTC") == sha256_hex("table=1:t;").substr(0, 16));

  base.columns = {"a", "b"};
  base.embeds = {embed_at("e")};
  const auto changed = [&](const Change& change) {
    Rule rule = base;
    change(rule);
    return fingerprint(rule, "UTC");
  };
  std::set<std::string> seen{fingerprint(base, "UTC"), fingerprint(base, "Europe/Berlin")};
  CHECK(seen.size() == 2);
  CHECK(changed([](Rule& rule) {
          rule.fields = {{"a", "", FieldType::list}};
        }) == sha256_hex("columns=1:a;columns=1:b;fields=23:column=1:a;type=4:list;;embed=10:field=1:e;;table=1:t;")
                  .substr(0, 16));
  for (const Change& change : std::vector<Change>{
           [](Rule& rule) { rule.columns = {"ab"}; },
           [](Rule& rule) { rule.exclude = {"a"}; },
           [](Rule& rule) {
             rule.fields = {{"a", "c"}};
           },
           [](Rule& rule) {
             rule.fields = {{"a", "", FieldType::list}};
           },
           [](Rule& rule) { rule.where = "a"; },
           [](Rule& rule) { rule.where_sql = "a"; },
           [](Rule& rule) {
             rule.fields = {{"a", "", FieldType::list, ";"}};
           },
           [](Rule& rule) {
             rule.computed = {{{"a"}, "", "1"}};
           },
           [](Rule& rule) {
             rule.computed = {{{"b"}, "", "1"}};
           },
           [](Rule& rule) {
             rule.computed = {{{"a"}, "", "", "1"}};
           },
           [](Rule& rule) {
             rule.computed = {{{"a", "", FieldType::string}, "", "1"}};
           },
           [](Rule& rule) { rule.embeds[0].pluck = "a"; },
           [](Rule& rule) { rule.embeds[0].limit = 1; },
           [](Rule& rule) {
             rule.embeds[0].through = Embed::Through{{"", "l"}};
           },
           [](Rule& rule) {
             rule.embeds[0].through = Embed::Through{{"", "l"}, {}, "a"};
           },
           [](Rule& rule) { rule.index = "a"; },
           [](Rule& rule) {
             rule.id = {"a", "b"};
           },
           [](Rule& rule) {
             rule.id = {"b", "a"};
           },
           [](Rule& rule) { rule.id_prefix = "a"; },
           [](Rule& rule) { rule.routing = "a"; },
           [](Rule& rule) { rule.pipeline = "a"; },
           [](Rule& rule) { rule.ignore_deletes = true; },
           [](Rule& rule) {
             rule.join = Join{"kind", "order"};
           },
           [](Rule& rule) { rule.embeds[0].many = true; },
           [](Rule& rule) {
             rule.embeds[0].on = {{"a", "b"}};
           },
           [](Rule& rule) {
             rule.embeds[0].order_by = {{"a", true}};
           },
           [](Rule& rule) { rule.embeds[0].embeds = {embed_at("f")}; },
       }) {
    CHECK(seen.insert(changed(change)).second);
  }
  CHECK(fingerprint(base, "UTC") == changed([](Rule& rule) {
          rule.origin.line = 99;
          rule.columns = {"b", "a"};
          rule.fields = {{"a", "", FieldType::natural, "", R"({"type":"keyword"})"}};
          rule.watches = {{.ids = "SELECT 1"}};
          rule.reconcile_every = std::chrono::hours{1};
          rule.mapping = "{}";
          rule.poll.every *= 2;
        }));
}

}  // namespace
}  // namespace tailrace::test
