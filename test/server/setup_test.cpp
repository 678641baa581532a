// From no config to one that passes `check`.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"

namespace tailrace::test {
namespace {

void check_mentions(const Outcome& outcome, std::initializer_list<std::string> texts) {
  for (const std::string& text : texts) CHECK(outcome.mentions(text));
}

// Runs the SQL of each remedy, as an operator would paste it.
void apply_remedies(const Sandbox& box, const Outcome& outcome) {
  for (const std::string& line : split(outcome.out, '\n')) {
    for (const auto* statement : {"GRANT", "CREATE INDEX"}) {
      if (contains(line, std::string{"fix: run "} + statement)) box.sql(line.substr(line.find(statement)));
    }
  }
}

Documents only(const std::string& id, const std::string& json) { return {{id, Json::parse(json)}}; }

std::string with_proposals_taken(const std::string& config) {
  std::string taken;
  for (const std::string& line : split(config, '\n')) {
    taken += line.substr(line.starts_with('#') && !line.starts_with("# ") ? 1 : 0) + '\n';
  }
  return taken;
}

}  // namespace

TEST_CASE("check lists every problem of the rules and the sink, and writes nothing", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  box.sql(
      "CREATE TABLE heap (n INT); CREATE TABLE t (id INT PRIMARY KEY, v TEXT);"
      "CREATE TABLE part_1 LIKE t; CREATE TABLE part_2 LIKE t; CREATE TABLE fresh LIKE t; CREATE TABLE shut LIKE t;"
      "INSERT INTO part_1 (id) VALUES (1), (77); INSERT INTO part_2 (id) VALUES (77)");
  box.search.call(
      "PUT", "/" + box.index(),
      R"({"settings":{"index.blocks.write":true},"mappings":{"dynamic":"strict","_routing":{"required":true}}})");
  box.search.call("PUT", "/" + box.index("shut"));
  box.search.call("POST", "/" + box.index("shut") + "/_close");
  write_file(box.folder / "bad.json", R"({"mappings":{"properties":{"v":{"type":"text","analyzer":"klingon"}}}})");
  const auto parts = fmt::format("[[rule]]\ntable_pattern = 'part_.'\nindex = '{}'\n", box.index("parts"));
  box.configure({.rules = box.rule("t", "pipeline = 'unheard_of'") + box.rule("heap") + box.rule("nowhere") +
                          box.rule("elsewhere") + box.rule("fresh", "mapping = 'bad.json'") + box.rule("shut") +
                          parts});
  const auto outcome = box.run({"check"});
  CHECK(outcome.exited(2));
  check_mentions(outcome, {"heap", "nowhere", "elsewhere", "the id 77", "unheard_of", "strict", "index.blocks.write",
                           "requires a routing", "klingon", "is closed"});
  CHECK(box.search.indices(box.index("fresh") + '*').empty());
  CHECK_FALSE(exists(box.folder / "state"));

  box.sql("UPDATE part_2 SET id = 78");
  box.configure({.rules = parts});
  const auto warned = box.run({"check"});
  CHECK(warned.ok());
  CHECK(warned.mentions("can collide"));
  box.configure({.rules = parts + "id_prefix = '{table}-'"});
  CHECK(box.run({"check"}).mentions("no problems and no warnings"));

  box.configure({.source_url = replace_all(box.source_url(), kPassword, std::string{kPassword} + "-not"),
                 .sink_url = "file:absent/bulk.ndjson"});
  check_mentions(box.run({"check"}), {"bulk.ndjson", "2 problems"});
}

TEST_CASE("the statements that check prints mend what it found", "[mysql][mariadb]") {
  const Sandbox box;
  box.sql(fmt::format(
      "CREATE TABLE owner (id INT PRIMARY KEY); CREATE TABLE `a note` (id INT PRIMARY KEY, `of` INT);"
      "CREATE TABLE t (id INT PRIMARY KEY, owner INT, FOREIGN KEY (owner) REFERENCES owner (id) ON DELETE CASCADE);"
      "REVOKE ALL PRIVILEGES, GRANT OPTION FROM {0}; GRANT SELECT ON t TO {0}; GRANT INSERT ON `a note` TO {0}",
      box.database));
  const auto rules =
      box.rule("t", "[[rule.embed]]\nfield = 'notes'\ntable = 'a note'\nmany = true\non = { id = 'of' }");
  box.configure({.rules = rules});
  const auto outcome = box.run({"check"});
  CHECK(outcome.exited(2));
  check_mentions(outcome, {"REPLICATION SLAVE", "REPLICATION CLIENT", "cascade", "cannot be read", "CREATE INDEX"});
  apply_remedies(box, outcome);
  CHECK(box.run({"check"}).mentions("no problems and no warnings"));

  box.sql("REVOKE REPLICATION SLAVE, REPLICATION CLIENT ON *.* FROM " + box.database);
  box.configure({.rules = rules, .source = "mode = 'poll'"});
  CHECK(box.run({"check"}).ok());
  const auto polled = [&](const std::string& input, const std::string& column) {
    return fmt::format("[[rule]]\n{}\nindex = '{}'\nid = 'id'\npoll.tracking_column = '{}'\n", input, box.index(column),
                       column);
  };
  box.sql("ALTER TABLE t ADD seen INT");
  const std::string reconciled = "table = 't'\npoll.reconcile_every = '1h'";
  box.configure({.rules = polled(reconciled, "seen") + polled(reconciled, "unseen") +
                          polled("query = 'SELECT * FROM t WHERE owner > :sql_last_value'", "owner"),
                 .source = "mode = 'poll'"});
  check_mentions(box.run({"check"}), {"each poll scans", "unseen", "sees no deleted row", "1 problem and 2 warnings"});
}

TEST_CASE("check finds what the binlog and the state lack", "[mariadb]") {
  const Sandbox box{own_mysql({"--binlog-ignore-db=unlogged", "--log-slave-updates=OFF"})};
  box.search.call("PUT", "/" + box.index(), R"({"mappings":{"properties":{"v":{"type":"long"}}}})");
  box.sql("CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'no number')");
  box.configure();
  REQUIRE(box.catch_up().exited(3));

  box.sql(
      fmt::format("CREATE DATABASE unlogged; CREATE TABLE unlogged.u LIKE t; GRANT SELECT ON unlogged.* TO {};"
                  "GRANT SLAVE MONITOR ON *.* TO {}; RESET MASTER TO 9; CHANGE MASTER TO MASTER_HOST = '127.0.0.1';"
                  "SET GLOBAL binlog_format = 'MIXED', GLOBAL binlog_row_image = 'MINIMAL', GLOBAL "
                  "binlog_expire_logs_seconds = 600",
                  box.database, box.database));
  box.configure({.rules = box.rule() + box.rule("u", "database = 'unlogged'")});
  const auto outcome = box.run({"check"});
  CHECK(outcome.exited(2));
  check_mentions(outcome, {"binlog_format", "binlog_row_image", "binlog_expire_logs_seconds", "binlog-ignore-db",
                           "log_slave_updates", "purged", "dead-letters retry"});

  write_file(box.folder / "state/checkpoint.json", "{");
  CHECK(box.run({"check"}).refused("checkpoint.json"));
  box.configure({.state = "path = 'tailrace.toml/state'"});
  CHECK(box.run({"check"}).refused("cannot be written"));
}

TEST_CASE("init writes a config that passes check, with and without its proposals", "[mysql-8.4][mariadb]") {
  const Sandbox box;
  box.sql(replace_all(R"(
      CREATE TABLE @heap (n INT);
      CREATE TABLE @login (token CHAR(32) PRIMARY KEY);
      CREATE TABLE @user (id INT PRIMARY KEY, password_hash TEXT, token_count INT, active BOOLEAN);
      CREATE TABLE @tag (id INT PRIMARY KEY, `a.b` INT, _id INT);
      CREATE TABLE `@odd "${HOME}" \ #
name` (`${key}` INT PRIMARY KEY, `"flag"` BOOLEAN, user_id INT, FOREIGN KEY (user_id) REFERENCES @user (id));
      CREATE TABLE @user_tag (u INT, t INT, PRIMARY KEY (u, t),
                              FOREIGN KEY (u) REFERENCES @user (id), FOREIGN KEY (t) REFERENCES @tag (id));
      INSERT INTO @user VALUES (1, 'hush', 2, 1); INSERT INTO @tag VALUES (5, 6, 7); INSERT INTO @user_tag VALUES (1, 5))",
                      "@", box.index("")));
  const Arguments init{"init", "--source", box.source_url(), "--sink", box.search.url()};
  const auto outcome = box.run(init);
  REQUIRE(outcome.ok());
  check_mentions(outcome, {"heap is left out", "login is left out", "excluded: password_hash\n"});
  const auto file = box.folder / "tailrace.toml";
  const auto config = read_file(file);
  CHECK(status(file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(box.run(init).refused("never overwrites"));
  CHECK(read_file(file) == config);

  CHECK(box.run({"check"}).ok());
  CHECK(box.catch_up().ok());
  CHECK(box.holds(only("1", R"({"id":1,"token_count":2,"active":1})"), "user"));

  box.search.remove(box.database + '*');
  write_file(file, replace_all(with_proposals_taken(config), "[http]\nlisten", "#"));
  remove_all(box.folder / "tailrace-state");
  CHECK(box.run({"check"}).ok());
  CHECK(box.catch_up().ok());
  CHECK(box.holds(only("1", fmt::format(R"({{"id":1,"token_count":2,"active":true,"{}":[],"{}":[{{"id":5}}]}})",
                                        box.index("odd_home_name"), box.index("tag"))),
                  "user"));
}

TEST_CASE("init proposes for a JSON column what its values need", "[mysql-8.4]") {
  const Sandbox box;
  box.sql(fmt::format(R"(
      CREATE TABLE {0} (id INT PRIMARY KEY, specs JSON, lots JSON, tags JSON, sizes JSON, mixed JSON, empty_list JSON);
      INSERT INTO {0} VALUES (1, '{{"a":1}}', '[{{"a":1}}]', '["x"]', '[1, 2.5]', '{{"a":1}}', '[]'),
                             (2, NULL, '[]', '[]', '[null]', '[1]', NULL))",
                      box.index()));
  REQUIRE(box.run({"init", "--source", box.source_url(), "--sink", box.search.url()}).ok());
  const auto config = read_file(box.folder / "tailrace.toml");
  CHECK_THAT(config, !ContainsSubstring("fields.mixed") && !ContainsSubstring("fields.empty_list"));
  write_file(box.folder / "tailrace.toml", replace_all(config, "#fields.", "fields."));
  CHECK(box.catch_up().ok());
  for (const auto* term : {R"("specs.a":1)", R"("lots.a":1)", R"("tags":"x")", R"("sizes":2.5)"})
    CHECK(box.search.count(box.index(), fmt::format(R"({{"term":{{{}}}}})", term)) == 1);
}

TEST_CASE("check gives the pattern that a wildcard stands for", "[mysql-8.4]") {
  const Sandbox box;
  box.sql("CREATE TABLE tenant_1 (id INT PRIMARY KEY)");
  for (const auto* key : {"table", "table_pattern"}) {
    box.configure({.rules = fmt::format("[[rule]]\n{} = 'tenant_*'\nindex = '{}'", key, box.index())});
    CHECK(box.run({"check"}).mentions("write table_pattern = 'tenant_.*'"));
  }
}

TEST_CASE("a river.toml carries over", "[mysql-8.4]") {
  const Sandbox box;
  box.sql(
      replace_all("CREATE TABLE @heap (n INT); CREATE TABLE @plain (id INT PRIMARY KEY); INSERT INTO @plain VALUES (3);"
                  "CREATE TABLE @t (id INT PRIMARY KEY, tags TEXT, born INT, day DATE, owner INT NOT NULL, cost INT);"
                  "INSERT INTO @t VALUES (1, 'a,b', 86400, '2024-02-29', 9, 5)",
                  "@", box.index("")));
  const auto river = fmt::format(R"(my_addr = "127.0.0.1:{0}"
my_user = "{1}"
my_pass = "{2}"
es_addr = "{3}"
es_user = ""
data_dir = "./var"
stat_addr = ""
bulk_size = 128
skip_no_pk_table = true
[[source]]
schema = "{1}"
tables = ["*"]
[[rule]]
schema = "{1}"
table = "{4}"
id = ["owner", "id"]
parent = "owner"
filter = ["tags", "born", "day", "dropped"]
[rule.field]
tags = "${{labels}},list"
born = ",date"
day = "on,date"
cost = "price"
)",
                                 box.source->port(), box.database, kPassword,
                                 replace_all(box.search.url(), "http://", ""), box.index());
  write_file(box.folder / "river.toml", "\xef\xbb\xbf" + replace_all(river, "\n", "\r\n"));
  create_directory(box.folder / "var");
  write_file(box.folder / "var/master.info", "bin_name = \"mysql-bin.000007\"\nbin_pos = 1234\n");
  const auto outcome = box.run({"init", "--from-river", "river.toml"});
  REQUIRE(outcome.ok());
  check_mentions(outcome, {"--from mysql-bin.000007:1234", "bulk_size", "dropped", "NULL"});
  CHECK(box.run({"check"}).ok());
  CHECK(box.catch_up().ok());
  CHECK(box.holds(only("9:1", R"({"${labels}":["a","b"],"born":"1970-01-02T00:00:00Z","on":"2024-02-29"})")));
  CHECK(box.search.count(box.index(), R"({"term":{"_routing":"9"}})") == 1);
  CHECK(box.holds(only("3", R"({"id":3})"), "plain"));

  const Arguments again{"init", "--from-river", "river.toml", "-c", "second.toml"};
  for (const auto& [from, to] : {std::pair{"\"*\"", "\"(\""}, {",list", ",lisp"}, {"\"*\"", "\"other\""}}) {
    write_file(box.folder / "river.toml", replace_all(river, from, to));
    CHECK(box.run(again).refused("river.toml:"));
  }
  CHECK_FALSE(exists(box.folder / "second.toml"));
  write_file(box.folder / "river.toml", replace_all(river, kPassword, std::string{kPassword} + "-not"));
  check_mentions(box.run(again), {"not fitted", "Wrote second.toml"});
}

TEST_CASE("the manual and the completions know every command", "[mariadb]") {
  const Sandbox box;
  for (const auto* kind : {"man", "bash", "zsh", "fish"}) {
    check_mentions(box.run({"--generate", kind}), {"reindex", "retry", "river", "repair"});
  }
  write_file(box.folder / "completion", box.run({"--generate", "bash"}).out);
  const auto offers = [&](const std::string& words) {
    const auto script = "source completion; COMP_WORDS=(" + words +
                        "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _tailrace; echo ${COMPREPLY[*]}";
    return output_of({"bash", "-c", script}, {.folder = box.folder.path()});
  };
  CHECK(offers("tailrace ver") == "verify\n");
  CHECK(offers("tailrace verify --re") == "--repair\n");
  CHECK(offers("tailrace dead-letters -c x re") == "retry\n");
}

}  // namespace tailrace::test
