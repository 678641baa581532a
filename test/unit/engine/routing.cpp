#include <fmt/format.h>

#include "lib/config/load.hpp"
#include "lib/engine/reader/difference.hpp"
#include "lib/engine/routing/router.hpp"
#include "lib/model/job.hpp"
#include "protocol/sql/create_table.hpp"
#include "test/catch.hpp"
#include "test/harness/files.hpp"

namespace tailrace::test {
namespace {

Config config_with(const std::string& rule) {
  const TempFolder folder;
  write_file(folder / "tailrace.toml", "source.url = 'mysql://me@db/shop'\n[[rule]]\ntable = 'item'\n" + rule);
  return load_config(folder / "tailrace.toml");
}

Catalog shop_tables() {
  Catalog tables;
  for (const char* text : {"CREATE TABLE shop.shelf (id INT PRIMARY KEY, floor INT)",
                           "CREATE TABLE shop.item (id INT PRIMARY KEY, shelf INT, live INT, stock INT, "
                           "FOREIGN KEY (shelf) REFERENCES shop.shelf (id) ON DELETE CASCADE)"}) {
    const auto table = std::make_shared<const Table>(sql::parse_create_table(text, {}));
    tables[table->name] = table;
  }
  return tables;
}

// A character for each cell; ? is unknown.
std::vector<Cell> row_of(std::string_view text) {
  std::vector<Cell> row;
  for (const char& value : text) row.push_back(value == '?' ? Cell{} : Cell::of({&value, 1}));
  return row;
}

struct Shop {
  explicit Shop(const std::string& rule) : config{config_with(rule)} {}

  std::string decide(std::string_view before, std::string_view after, const char* table = "item") {
    const auto old_row = row_of(before);
    const auto new_row = row_of(after);
    const RowChange change{old_row, new_row, [](size_t) { return false; }};
    Batch batch{.undecided = undecided};
    TableRouter* found = router.find({"shop", table});
    found->route(change, batch);
    router.cascade(*found, change, batch);

    std::vector<std::string> words;
    for (size_t at = 0; at < batch.actions.size(); ++at) {
      const auto [verb, address, head, body] = batch.actions[at];
      words.push_back(fmt::format("{} {}/{}", verb == Verb::erase ? "delete" : "put", address.id, address.routing));
    }
    for (const auto& [id, routing, member] : batch.followups.dirty.rechecks["item"]) {
      words.push_back(fmt::format("recheck {}/{}", id, routing));
    }
    for (const auto& [lookup, tuples] : batch.followups.dirty.lookups) {
      for (const Tuple& tuple : tuples) words.push_back(fmt::format("read {}={}", lookup.columns.at(0), tuple.at(0)));
    }
    for (const Job& job : batch.followups.jobs) words.emplace_back(job.sweep ? "sweep" : name_of(job.kind));
    return fmt::to_string(fmt::join(words, ", "));
  }

  std::string compare(const std::string& expected, const std::string& found) {
    const Route route = layout.routes_from({"shop", "item"}).at(0);
    const auto find = [](const TableName& name) { return shop_tables().at(name); };
    const Document document{.plan = std::make_shared<RoutePlan>(route, find, "UTC", Binding::strict), .body = expected};
    std::string text;
    for (const auto& [field, ours, theirs] : Comparison{}.compare(document, found).differences)
      text += fmt::format("{}:{}>{};", field, ours, theirs);
    return text;
  }

  const Config config;
  Targets targets;
  const Layout layout{config, targets};
  Router router{layout, shop_tables()};
  bool undecided = false;
};

const std::string kRouted = "routing = 'shelf'\nwhere = 'live = 1'\nexclude = ['stock']\n";

TEST_CASE("whole rows become actions") {
  Shop shop{kRouted};
  CHECK(shop.decide("", "1210") == "put 1/2");
  CHECK(shop.decide("", "1200").empty());
  CHECK(shop.decide("1210", "1219").empty());
  CHECK(shop.decide("1210", "1310") == "delete 1/2, put 1/3");
  CHECK(shop.decide("1210", "4210") == "delete 1/2, put 4/2");
  CHECK(shop.decide("1210", "1200") == "delete 1/2");
  CHECK(shop.decide("1200", "1310") == "put 1/3");
  CHECK(shop.decide("1210", "") == "delete 1/2");
  CHECK(Shop{"on_delete = 'ignore'"}.decide("1210", "").empty());
}

TEST_CASE("what a row does not tell for certain is left to the reader") {
  Shop shop{kRouted};
  CHECK(shop.decide("12??", "12?9").empty());
  CHECK(shop.decide("12??", "13??") == "recheck 1/2, read id=1");
  CHECK(shop.decide("12??", "120?") == "recheck 1/2");
  CHECK(shop.decide("1???", "") == "sweep");
  shop.undecided = true;
  CHECK(shop.decide("1210", "") == "recheck 1/2");
  CHECK(shop.decide("", "1210") == "read id=1");
}

TEST_CASE("changes of other tables reach documents by embeds and by cascades") {
  CHECK(Shop{""}.decide("25", "", "shelf") == "cascade");
  CHECK(Shop{""}.decide("25", "26", "shelf").empty());
  Shop shop{"[[rule.embed]]\nfield = 'place'\ntable = 'shelf'\non = { shelf = 'id' }"};
  CHECK(shop.decide("25", "26", "shelf") == "read shelf=2");
  CHECK(shop.decide("25", "35", "shelf") == "read shelf=2, read shelf=3");
  CHECK(shop.decide("", "1210") == "read id=1");
}

TEST_CASE("documents are compared by meaning, to the last digit") {
  Shop shop{""};
  CHECK(shop.compare(R"({"id":1,"live":{"a":1.50,"b":"é"}})", R"({"live": {"b":"\u00e9","a":1.5}, "id":1.0})").empty());
  CHECK(shop.compare(R"({"id":1,"live":[1,2]})", R"({"live":[2,1],"x":true})") == "id:1>;live:[1,2]>[2,1];x:>true;");
  CHECK(shop.compare(R"({"id":1})", R"({"id":"1"})") == R"(id:1>"1";)");
  CHECK(shop.compare(R"({"id":1})", "not JSON") == "id:1>;");
  CHECK_THAT(shop.compare(R"({"id":0.12345678901234567891})", R"({"id":0.12345678901234567892})"),
             ContainsSubstring("7892"));
  // An update leaves the fields of others alone, and passes numbers through a double.
  CHECK(Shop{"write = 'update'"}
            .compare(R"({"id":12345678901234567890.1})", R"({"id":1.2345678901234567E19,"x":1})")
            .empty());
}

}  // namespace
}  // namespace tailrace::test
