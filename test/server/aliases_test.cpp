// What others add to an index: aliases, templates, rollovers and settings.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

// A template that is removed with the test.
class Template {
 public:
  Template(const Sandbox& box, const std::string& api, const std::string& body)
      : box_{box}, path_{fmt::format("/{}/{}", api, box.index())} {
    box.search.call("PUT", path_, body);
  }
  Template(const Template&) = delete;
  ~Template() { std::ignore = box_.search.try_call("DELETE", path_); }

 private:
  const Sandbox& box_;
  const std::string path_;
};

Json index_behind(const Sandbox& box) { return box.search.call("GET", '/' + box.index()).items.at(0); }

}  // namespace

TEST_CASE("every alias moves with a swap, with its filter and routing", "[mysql-8.4]") {
  const Sandbox box;
  write_file(box.folder / "index.json", fmt::format(R"({{"aliases":{{"{}":{{}}}}}})", box.index("declared")));
  box.begin(kItems + add_items(10), {.rules = box.rule("t", "mapping = 'index.json'")});
  box.search.call("PUT", fmt::format("/{}-000001/_alias/{}", box.index(), box.index("added")),
                  R"({"filter":{"range":{"id":{"lte":5}}},"search_routing":"eu"})");

  REQUIRE(box.run({"reindex", box.index()}).ok());
  const std::vector fresh{box.index() + "-000002"};
  CHECK(box.search.indices(box.index("declared")) == fresh);
  CHECK(box.search.indices(box.index("added")) == fresh);
  CHECK(box.holds(box.expected("t", "id <= 5"), "added"));
  CHECK(index_behind(box)["aliases"][box.index("added")]["search_routing"].text == "eu");
}

TEST_CASE("a template lies above the generated mapping and beneath the rule's", "[mysql-8.4]") {
  const Sandbox box;
  const auto content =
      fmt::format(R"("settings":{{"refresh_interval":"7s"}},"aliases":{{"{}":{{}}}},)"
                  R"("mappings":{{"properties":{{"qty":{{"type":"double"}},"note":{{"type":"keyword"}}}}}})",
                  box.index("all"));
  const auto patterns = fmt::format(R"("index_patterns":["{}-*"])", box.index());
  const bool is_legacy = GENERATE(false, true);
  const Template given{
      box, is_legacy ? "_template" : "_index_template",
      is_legacy ? '{' + patterns + ',' + content + '}' : '{' + patterns + R"(,"template":{)" + content + "}}"};
  write_file(box.folder / "index.json", R"({"mappings":{"properties":{"note":{"type":"text"}}}})");
  box.begin(kItems + add_items(10), {.rules = box.rule("t", "mapping = 'index.json'")});
  REQUIRE(box.run({"reindex", box.index()}).ok());

  const Json index = index_behind(box);
  CHECK(index["mappings"]["properties"]["id"]["type"].text == "long");
  CHECK(index["mappings"]["properties"]["qty"]["type"].text == "double");
  CHECK(index["mappings"]["properties"]["note"]["type"].text == "text");
  CHECK(index["settings"]["index"]["refresh_interval"].text == "7s");
  CHECK(box.search.indices(box.index("all")) == std::vector{box.index() + "-000002"});
}

TEST_CASE("a rollover is named, takes no writes, and is mended by a forced reindex", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + add_items(10));
  box.search.call("POST", '/' + box.index() + "/_rollover");
  box.sql("UPDATE t SET qty = -1 WHERE id = 1; DELETE FROM t WHERE id = 2");
  CHECK(box.run({"check"}).refused("rollover"));
  CHECK(box.catch_up().refused("rollover"));
  CHECK(box.search.count(box.index()) == 10);
  CHECK(box.run({"reindex", box.index()}).refused("--force"));

  CHECK(box.run({"reindex", box.index(), "--force"}).ok());
  CHECK(box.in_sync());
  CHECK(box.run({"check"}).ok());
}

TEST_CASE("a data stream is named", "[mysql-8.4]") {
  const Sandbox box;
  const Template given{box, "_index_template",
                       fmt::format(R"({{"index_patterns":["{}"],"data_stream":{{}}}})", box.index())};
  box.search.call("PUT", "/_data_stream/" + box.index());
  box.sql(kItems);
  box.configure();
  CHECK(box.run({"check"}).refused("data stream"));
  CHECK(box.catch_up().refused("data stream"));
  box.search.call("DELETE", "/_data_stream/" + box.index());
}

TEST_CASE("an edited mapping is warned of until a reindex, and a reformatted one is not", "[mysql-8.4]") {
  const Sandbox box;
  write_file(box.folder / "index.json", R"({"settings":{"number_of_shards":1,"number_of_replicas":0}})");
  box.begin(kItems + add_items(10), {.rules = box.rule("t", "mapping = 'index.json'")});
  write_file(box.folder / "index.json", R"({ "settings": { "number_of_replicas": 0, "number_of_shards": 1 } })");
  CHECK_FALSE(box.catch_up().mentions("reindex"));

  write_file(box.folder / "index.json", R"({"settings":{"number_of_shards":2}})");
  CHECK(box.run({"check"}).mentions("tailrace reindex"));
  CHECK(box.catch_up().mentions("tailrace reindex"));
  REQUIRE(box.run({"reindex", box.index()}).ok());
  CHECK_FALSE(box.catch_up().mentions("reindex"));
}

TEST_CASE("an index with the _meta of format 1 is taken over with no pass", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + add_items(10));
  const auto writer = Json::parse(box.checkpoint())["indices"][box.index()]["writer"].text;
  const auto meta = read_file(TAILRACE_SOURCE_DIR "/test/data/index-meta/format-1.json");
  box.search.call("PUT", '/' + box.index() + "/_mapping", replace_all(meta, "WRITER", writer));

  const auto run = box.catch_up();
  CHECK(run.ok());
  CHECK_FALSE(run.mentions("queued"));
  CHECK_FALSE(run.mentions("reindex"));
  // It is still ours to sweep.
  box.sql("TRUNCATE t");
  CHECK(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE("the idle setting that an earlier release left is taken back, and a user's is not", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + add_items(10));
  const auto after_a_run_with = [&](const std::string& time) {
    box.search.call("PUT", '/' + box.index() + "/_settings", R"({"search.idle.after":")" + time + R"("})");
    REQUIRE(box.catch_up().ok());
    return index_behind(box)["settings"]["index"]["search"]["idle"]["after"].text;
  };
  CHECK(after_a_run_with("0micros").empty());
  CHECK(after_a_run_with("5s") == "5s");
}

}  // namespace tailrace::test
