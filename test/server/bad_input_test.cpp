// Mistakes exit 2 and name their cause.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/proxies.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {

TEST_CASE("a mistake in a rule is named with its place", "[mysql-8.4]") {
  const Sandbox box;
  box.sql(kItems + "CREATE TABLE heap (n INT); CREATE TABLE maker (code DATE PRIMARY KEY, name TEXT)");
  const std::string embed = "[[rule.embed]]\nfield = 'maker'\ntable = 'maker'\n";
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {box.rule("t", "exclued = ['qty']"), "exclude"},
      {box.rule("nowhere"), "nowhere"},
      {box.rule("heap"), "heap"},
      {box.rule("t", "columns = ['id', 'colour']"), "colour"},
      {box.rule("t", "id = ['qty']"), "qty"},
      {box.rule("t", "where = 'qty >'"), "where"},
      {box.rule("t", "where = 'weight > 1'"), "weight"},
      {box.rule("t", "[rule.fields]\nqty = { as = 'note' }"), "note"},
      {box.rule("t", embed + "on = { qty = 'number' }"), "number"},
      {box.rule("t", embed + "on = { qty = 'code' }"), "code"}};
  for (const auto& [rules, culprit] : mistakes) {
    CAPTURE(rules);
    box.configure({.rules = rules});
    const auto outcome = box.catch_up();
    CHECK(outcome.refused(culprit));
    CHECK(outcome.mentions("tailrace.toml:"));
  }
  CHECK(box.search.indices(box.database + '*').empty());
}

TEST_CASE("a mistake in the call is named", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  box.sql(kItems);
  CHECK(box.catch_up().refused("tailrace.toml"));
  box.configure();
  CHECK(box.catch_up({"--fast"}).refused("--fast"));
  CHECK(box.catch_up({"--sourc", box.source_url()}).refused("mysql://***@"));
  CHECK(box.catch_up({"--from", "yesterday"}).refused("yesterday"));
  CHECK(box.catch_up({"--from", "binlog.900000:4"}).refused("binlog.900000"));
  const auto file = split(box.mysql().position(), ':').at(0);
  CHECK(box.catch_up({"--from", file + ":4000000000"}).refused(file));
  CHECK(box.catch_up({"--from", file + ":5"}).refused(file));
  CHECK(box.run({"backfill", "--dump", "absent.sql"}).refused("absent.sql"));
  CHECK(box.run({"verify", "--index", "unheard_of"}).refused("unheard_of"));
}

TEST_CASE("a mistake that leaves an index empty does not pass in silence", "[mysql-8.4]") {
  const Sandbox box;
  box.sql(kItems + add_items(2));

  SECTION("a database with no table in sight") {
    const Arguments urls{"--source", box.source_url() + "_typo", "--sink", box.search.url()};
    CHECK(box.catch_up(urls).mentions("no such table in the database " + box.database + "_typo"));
    CHECK(box.run(Arguments{"verify"} + urls).refused("nothing to compare"));
  }
  SECTION("a comparison with NULL") {
    box.configure({.rules = box.rule("t", "where = 'note <> NULL'")});
    CHECK(box.run({"check"}).mentions("IS NOT NULL"));
    CHECK(box.catch_up().mentions("IS NOT NULL"));
  }
  SECTION("--from for an index that is not there") {
    box.configure();
    CHECK(box.catch_up({"--from", "now"}).mentions("tailrace backfill"));
    REQUIRE(box.run({"backfill"}).ok());
    CHECK(box.in_sync());
  }
}

TEST_CASE("a wrong password and a missing grant are named", "[mysql][mariadb]") {
  const Sandbox box;
  box.sql(kItems);
  box.configure({.source_url = replace_all(box.source_url(), kPassword, std::string(kPassword) + "-not")});
  CHECK(box.catch_up().refused(box.database));

  box.configure();
  box.sql("REVOKE REPLICATION SLAVE ON *.* FROM " + box.database);
  CHECK(box.catch_up().refused("REPLICATION SLAVE"));
}

TEST_CASE("a cut or malformed dump is refused and leaves no position", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  box.sql(kItems + add_items(50));
  box.configure();
  const auto whole = read_file(box.dump("whole.sql", {"--skip-extended-insert"}));
  const auto middle = whole.find("'item 25'");
  const auto import = [&](const std::string& file, const std::string& content) {
    write_file(box.folder / file, content);
    return box.run({"backfill", "--dump", file});
  };

  CHECK(import("in_a_value.sql", whole.substr(0, middle + 4)).refused("in_a_value.sql"));
  CHECK(import("after_a_line.sql", whole.substr(0, whole.find('\n', middle) + 1)).refused("after_a_line.sql"));
  const auto line = split(whole.substr(0, middle), '\n').size();
  CHECK(import("wide.sql", replace_all(whole, "'item 25'", "'item 25',7")).refused(fmt::format("wide.sql:{}", line)));
  CHECK(import("other.sql", replace_all(whole, "`t`", "`u`")).refused("other.sql"));
  const auto packed = output_of({"gzip"}, {.input = whole});
  CHECK(import("half.sql.gz", packed.substr(0, packed.size() / 2)).refused("half.sql.gz"));

  // It would need --force if any of those had saved a position.
  CHECK(import("whole.sql", whole).ok());
  CHECK(box.in_sync());
}

TEST_CASE("a damaged checkpoint is never replaced by a fresh start", "[mysql-8.4]") {
  const Sandbox box;
  box.begin(kItems + add_items(3));
  const auto whole = box.checkpoint();
  for (const std::string& damaged : {whole.substr(0, whole.size() / 2), std::string(), std::string(whole.size(), '\0'),
                                     std::string("{}"), std::string("[1]")}) {
    write_file(box.folder / "state/checkpoint.json", damaged);
    CHECK(box.catch_up().refused("checkpoint.json"));
    CHECK(box.checkpoint() == damaged);
  }
}

TEST_CASE("a one-shot command gives up on a server that stays away", "[mysql-8.4]") {
  const Sandbox box;
  const ClosedPort away;
  box.sql(kItems + add_items(1));
  const std::string soon = "give_up_after = '2s'";
  box.configure({.top = soon, .source_url = box.source_url(away.port()), .state = "path = 'one'"}, "no_source.toml");
  box.configure({.top = soon, .sink_url = away.url(), .state = "path = 'two'"}, "no_sink.toml");
  auto no_source = box.start({"sync", "--until", "end", "-c", "no_source.toml"});
  auto no_sink = box.start({"sync", "--until", "end", "-c", "no_sink.toml"});
  for (const auto& outcome : {no_source.wait(), no_sink.wait()}) {
    CHECK(outcome.exited(1));
    CHECK(outcome.mentions(std::to_string(away.port())));
    CHECK_FALSE(outcome.mentions(kPassword));
  }
}

}  // namespace tailrace::test
