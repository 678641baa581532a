// Documents made of several tables.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

// Books with a publisher and its country, reviews, and authors through a link table.
struct Library {
  Library() {
    box.sql(R"(
      CREATE TABLE country (code CHAR(2) PRIMARY KEY, name TEXT);
      CREATE TABLE publisher (id INT PRIMARY KEY, name TEXT, country_code CHAR(2), KEY (country_code));
      CREATE TABLE book (id INT PRIMARY KEY, title TEXT, publisher_id INT, KEY (publisher_id));
      CREATE TABLE review (id INT PRIMARY KEY, book_id INT, stars INT, KEY (book_id));
      CREATE TABLE author (id INT PRIMARY KEY, name TEXT, email TEXT);
      CREATE TABLE wrote (book_id INT, author_id INT, PRIMARY KEY (book_id, author_id),
                          FOREIGN KEY (author_id) REFERENCES author (id) ON DELETE CASCADE);
      INSERT INTO country VALUES ('fr', 'France'), ('jp', 'Japan');
      INSERT INTO publisher VALUES (1, 'Seine', 'fr'), (2, 'Kawa', 'jp');
      INSERT INTO book VALUES (1, 'Weirs', 1), (2, 'Locks', 1), (3, 'Mills', 2), (4, 'Draft', NULL);
      INSERT INTO review VALUES (1, 1, 5), (2, 1, 3), (3, 2, 4), (4, 3, 0);
      INSERT INTO author VALUES (1, 'Ada', 'a@example.org'), (2, 'Ben', 'b@example.org');
      INSERT INTO wrote VALUES (1, 1), (1, 2), (2, 2))");
    box.configure({.rules = box.rule("book", R"(
      [[rule.embed]]
      field = 'publisher'
      table = 'publisher'
      on = { publisher_id = 'id' }
      [[rule.embed.embed]]
      field = 'country'
      table = 'country'
      on = { country_code = 'code' }
      [[rule.embed]]
      field = 'reviews'
      table = 'review'
      many = true
      on = { id = 'book_id' }
      where = 'stars > 0'
      [[rule.embed]]
      field = 'authors'
      table = 'author'
      many = true
      through = { table = 'wrote', on = { id = 'book_id' } }
      on = { author_id = 'id' }
      columns = ['id', 'name'])")});
  }

  Documents books() const {
    const auto publishers =
        embed(box.expected("publisher"), box.expected("country"), {"country", "country_code", "code"});
    const auto links =
        embed(box.expected("wrote"), without(box.expected("author"), {"email"}), {"author", "author_id", "id"});
    auto books = embed(box.expected("book"), publishers, {"publisher", "publisher_id", "id"});
    books = embed(books, box.expected("review", "stars > 0"), {"reviews", "id", "book_id", true});
    return skip_links(embed(books, links, {"authors", "id", "book_id", true}), "authors", "author");
  }

  Sandbox box;
};

}  // namespace

TEST_CASE_METHOD(Library, "a change anywhere in the tree reaches its roots", "[mysql][mariadb]") {
  auto service = box.start();
  REQUIRE(box.comes_to_hold(service, books(), "book"));
  CHECK(box.search.count(box.index("book"),
                         R"({"nested":{"path":"authors","query":{"match":{"authors.name":"ben"}}}})") == 2);
  for (const auto* change :
       {"UPDATE country SET name = 'République' WHERE code = 'fr'", "UPDATE book SET publisher_id = 2 WHERE id = 2",
        "UPDATE review SET book_id = 3 WHERE id = 1", "DELETE FROM review WHERE book_id = 2",
        "UPDATE review SET stars = 1 - SIGN(stars)", "INSERT INTO wrote VALUES (4, 1), (3, 1)",
        "DELETE FROM wrote WHERE book_id = 1 AND author_id = 1", "DELETE FROM author WHERE id = 2",
        "SET binlog_row_image = MINIMAL; UPDATE review SET book_id = 4 WHERE id = 4",
        "DELETE FROM publisher WHERE id = 1", "UPDATE book SET id = 40 WHERE id = 4", "TRUNCATE country",
        "DELETE FROM book WHERE id = 3"}) {
    CAPTURE(change);
    box.sql(change);
    REQUIRE(box.comes_to_hold(service, books(), "book"));
  }
  CHECK(box.run({"verify"}).ok());
}

TEST_CASE_METHOD(Library, "embeds work with a dump, a dry run and verify", "[mysql-8.4]") {
  REQUIRE(box.run({"backfill", "--dump", box.dump()}).ok());
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(books(), "book"));

  box.sql("UPDATE country SET name = 'Nippon' WHERE code = 'jp'; UPDATE author SET email = NULL");
  CHECK(same_documents({books().at(2)}, apply_bulk(box.catch_up({"--dry-run"}).out)));

  box.sql("SET sql_log_bin = 0; UPDATE author SET name = 'Ann' WHERE id = 1");
  CHECK(box.run({"verify"}).exited(3));
  CHECK(box.run({"verify", "--repair"}).ok());
  CHECK(box.holds(books(), "book"));
}

TEST_CASE_METHOD(Library, "a wide fan-out survives a kill and makes no query for each row", "[mysql-8.4][slow]") {
  constexpr int kBooks = 5000;
  box.sql(fmt::format("INSERT INTO book SELECT 10 + n, 'Reprint', 2 FROM {}", sequence(kBooks)));
  REQUIRE(box.catch_up().ok());
  box.sql("UPDATE country SET name = 'Nippon' WHERE code = 'jp'");
  auto service = box.start();
  REQUIRE(eventually(
      [&] { return box.search.count(box.index("book"), R"({"match":{"publisher.country.name":"nippon"}})") > 0; }));
  REQUIRE(service.kill());
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(books(), "book"));
  const auto statements = box.sql(
      "SELECT SUM(count_star) FROM performance_schema.events_statements_summary_by_user_by_event_name WHERE user = "
      "DATABASE()");
  CHECK(std::stoi(statements.at(0).at(0)) < kBooks / 2);
}

TEST_CASE("embeds join on composite keys, in a given order, and use one table twice", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  box.begin(R"(CREATE TABLE t (id INT PRIMARY KEY, land CHAR(2), origin INT, goal INT);
               CREATE TABLE stop (land CHAR(2), n INT, name TEXT, PRIMARY KEY (land, n));
               INSERT INTO stop VALUES ('de', 1, 'Aue'), ('de', 2, 'Zell'), ('at', 1, 'Wels');
               INSERT INTO t VALUES (1, 'de', 1, 2))",
            {.rules = box.rule("t", R"(columns = ['id']
               embed = [
                 { field = 'from', table = 'stop', on = { land = 'land', origin = 'n' }, columns = ['name'] },
                 { field = 'to', table = 'stop', on = { land = 'land', goal = 'n' }, columns = ['name'], fields = { name = { as = 'town' } } },
                 { field = 'all', table = 'stop', on = { land = 'land' }, columns = ['n'], many = true, order_by = ['name DESC'] }])")});
  box.sql("UPDATE stop SET name = 'Bonn' WHERE n = 2");
  REQUIRE(box.catch_up().ok());
  CHECK(box.holds(
      {{"1", Json::parse(R"({"id":1,"from":{"name":"Aue"},"to":{"town":"Bonn"},"all":[{"n":2},{"n":1}]})")}}));
}

TEST_CASE("embeds over one join share a query", "[mysql][mariadb][postgresql]") {
  const Sandbox box;
  const bool is_mysql = box.source->scheme() == "mysql";
  // The ids have gaps, and `shelf` has ZEROFILL where there is one.
  box.sql(fmt::format(R"(
      CREATE TABLE t (id INT PRIMARY KEY, land CHAR(2), town INT);
      CREATE TABLE town (land CHAR(2), n INT, name TEXT, size INT, PRIMARY KEY (land, n));
      CREATE TABLE part (id INT PRIMARY KEY, shelf INT {1}, weight INT);
      CREATE INDEX by_shelf ON part (shelf);
      CREATE TABLE uses (t_id INT, part_id INT, spare INT, PRIMARY KEY (t_id, part_id));
      INSERT INTO t SELECT n, 'de', n % 2 FROM {0} WHERE n % 10 > 0;
      INSERT INTO town VALUES ('de', 1, 'Aue', 9);
      INSERT INTO part SELECT n, 1 + n % 20, n % 7 FROM {0};
      INSERT INTO uses SELECT 1 + n % 20, n, n % 3 FROM {0})",
                      sequence(60), is_mysql ? "ZEROFILL" : ""));
  const std::string parts = "table = 'part', on = { id = 'shelf' }";
  const std::string used =
      "table = 'part', on = { part_id = 'id' }, many = true, pluck = 'id', "
      "through = { table = 'uses', on = { id = 't_id' }";
  const std::vector<std::string> embeds{
      "field = 'all', many = true, pluck = 'id', " + parts,
      "field = 'town_name', table = 'town', on = { land = 'land', town = 'n' }, pluck = 'name'",
      "field = 'heavy', where = 'weight > 3', columns = ['weight'], " + parts,
      "field = 'two', many = true, limit = 2, computed.twice = 'weight * 2', pluck = 'twice', " + parts,
      "field = 'last', order_by = 'id DESC', pluck = 'id', " + parts,
      "field = 'light', where_sql = 'weight < 3', many = true, pluck = 'id', " + parts,
      "field = 'town_size', table = 'town', on = { town = 'n', land = 'land' }, order_by = 'size', pluck = 'size'",
      "field = 'fitted', " + used + ", where = 'spare = 0' }",
      "field = 'spares', " + used + ", where = 'spare > 0' }"};
  std::string rule = "columns = ['id']\nembed = [";
  for (const auto& embed : embeds) rule += "{ " + embed + " },\n";
  box.configure({.rules = box.rule("t", rule + "]")});

  // The oracle's rows, put together by hand.
  const auto want = [&] {
    auto documents = without(box.expected(), {"land", "town"});
    const auto town = box.sql("SELECT name, size FROM town").at(0);
    const auto all_parts = box.sql("SELECT id, shelf + 0, weight FROM part ORDER BY id");
    const auto all_uses = box.sql("SELECT t_id, part_id, spare FROM uses ORDER BY part_id");
    for (auto& [id, source, routing] : documents) {
      std::map<std::string, std::vector<Json>> lists{
          {"all", {}}, {"two", {}}, {"light", {}}, {"fitted", {}}, {"spares", {}}};
      for (const auto& part : all_parts) {
        if (part[1] != id) continue;
        const int weight = std::stoi(part[2]);
        lists["all"].push_back(Json::parse(part[0]));
        if (lists["two"].size() < 2) lists["two"].push_back(Json::parse(std::to_string(2 * weight)));
        if (weight < 3) lists["light"].push_back(Json::parse(part[0]));
        if (weight > 3 && !source["heavy"].present()) source.set("heavy", Json::parse("{\"weight\":" + part[2] + '}'));
      }
      for (const auto& use : all_uses) {
        if (use[0] == id) lists[use[2] == "0" ? "fitted" : "spares"].push_back(Json::parse(use[1]));
      }
      if (!lists["all"].empty()) source.set("last", lists["all"].back());
      for (const auto& [field, items] : lists) source.set(field, {.kind = Json::Kind::array, .items = items});
      if (std::stoi(id) % 2 == 0) continue;
      source.set("town_name", Json::parse('"' + town[0] + '"'));
      source.set("town_size", Json::parse(town[1]));
    }
    return documents;
  };
  CHECK(same_documents(want(), apply_bulk(box.run({"backfill", "--dry-run"}).out)));
  if (source_under_test() != "mysql-8.4") return;

  REQUIRE(box.catch_up().ok());
  box.sql("UPDATE town SET name = 'Zell', size = 3");
  // A statement takes one such lock on each table that it reads.
  const auto queries_of = [&](const std::string& table) {
    const auto locks = box.sql(fmt::format(R"(
        SELECT count_read_external FROM performance_schema.table_lock_waits_summary_by_table
        WHERE object_schema = DATABASE() AND object_name = '{}')",
                                           table));
    return std::stoi(locks.at(0).at(0));
  };
  const int of_town = queries_of("town");
  const int of_uses = queries_of("uses");
  REQUIRE(box.catch_up().ok());
  // The change makes one lookup, though it reaches two embeds, and so each query is made once.
  CHECK(queries_of("town") - of_town == 1);
  CHECK(queries_of("uses") - of_uses == 1);
  CHECK(box.holds(want()));
}

TEST_CASE("a document with too many embedded rows is a dead letter", "[mysql-8.4]") {
  const Sandbox box;
  box.sql(kItems + add_items(30) + "CREATE TABLE bin (qty INT PRIMARY KEY); INSERT INTO bin VALUES (1), (77)");
  box.configure(
      {.rules = box.rule(
           "bin", "embed = [{ field = 'items', table = 't', on = { qty = 'qty' }, many = true, max_rows = 2 }]")});
  const auto outcome = box.catch_up();
  CHECK(outcome.exited(3));
  CHECK(box.run({"dead-letters", "list"}).mentions("max_rows"));
  CHECK(box.holds({{"77", Json::parse(R"({"qty":77,"items":[]})")}}, "bin"));
}

TEST_CASE("a child moves between parents and leaves no copy", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  write_file(box.folder / "shards.json", R"({"settings":{"number_of_shards":3}})");
  box.sql(kItems + add_items(30) + "CREATE TABLE bin (n INT PRIMARY KEY); INSERT INTO bin SELECT DISTINCT qty FROM t");
  box.configure({.rules = fmt::format(R"([[rule]]
               table = 'bin'
               index = '{0}'
               id_prefix = 'bin-'
               mapping = 'shards.json'
               join = {{ field = 'kind', name = 'bin' }}
               [[rule]]
               table = 't'
               index = '{0}'
               id_prefix = 'item-'
               join = {{ field = 'kind', name = 'item', parent = 'bin', parent_id = 'qty' }})",
                                      box.index())});
  // A dump brings one table after the other, so the index is created before the second is known.
  const bool imports = GENERATE(false, true);
  REQUIRE((imports ? box.run({"backfill", "--dump", box.dump()}) : box.catch_up()).ok());
  box.sql("UPDATE t SET qty = 4 WHERE id <= 10; DELETE FROM t WHERE id > 20");
  REQUIRE(box.catch_up().ok());
  CHECK(same_documents(with_id_prefix(box.expected("bin"), "bin-") + with_id_prefix(box.expected(), "item-"),
                       without(box.search.documents(box.index()), {"kind"})));
  CHECK(box.search.count(box.index(), R"({"has_parent":{"parent_type":"bin","query":{"term":{"n":4}}}})") == 11);
  CHECK(box.run({"verify"}).ok());
}

}  // namespace tailrace::test
