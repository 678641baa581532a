// Documents that SQL makes. The oracle is a table that the server fills from the same SELECT.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

const std::string kTotals =
    "SELECT o.id, c.name AS customer, SUM(i.price) AS total FROM t o JOIN customer c ON c.id = o.customer_id "
    "LEFT JOIN item i ON i.order_id = o.id GROUP BY o.id, c.name";

struct Orders : Sandbox {
  Orders() {
    sql(R"(
      CREATE TABLE customer (id INT PRIMARY KEY, name VARCHAR(20), note VARCHAR(20));
      CREATE TABLE t (id INT PRIMARY KEY, customer_id INT, status VARCHAR(9));
      CREATE TABLE item (id INT PRIMARY KEY, order_id INT, sku VARCHAR(9), price DECIMAL(8,2),
                         FOREIGN KEY (order_id) REFERENCES t (id) ON DELETE CASCADE);
      CREATE INDEX by_customer ON t (customer_id);
      CREATE INDEX by_order ON item (order_id);
      INSERT INTO customer VALUES (1, 'Ada', NULL), (2, 'Bo', NULL);
      INSERT INTO t VALUES (1, 1, 'paid'), (2, 1, 'open'), (3, 2, 'paid'), (4, NULL, 'open');
      INSERT INTO item VALUES (1, 1, 'kettle', 30), (2, 1, 'mug', 4.5), (3, 3, 'pot', 12))");
  }

  bool is_postgres() const { return source->scheme() == "postgresql"; }
  void show_views() const {
    if (!is_postgres()) sql(fmt::format("GRANT SHOW VIEW ON {0}.* TO {0}", database));
  }

  std::string query_rule(const std::string& select, const std::string& lines = {}) const {
    return fmt::format("[[rule]]\nindex = '{}'\nid = 'id'\nquery = '''{}'''\n{}\n", index(), select, lines);
  }
  void set_up(const std::string& rules) const {
    configure({.rules = rules});
    if (is_postgres()) REQUIRE(run({"triggers", "install"}).ok());
  }

  Documents result_of(const std::string& select) const {
    sql(fmt::format("DROP TABLE IF EXISTS oracle; CREATE TABLE oracle AS {}; ALTER TABLE oracle ADD PRIMARY KEY (id)",
                    select));
    return expected("oracle");
  }

  // Returns the service's log.
  std::string follow(const std::string& select, const std::vector<std::string>& changes) const {
    auto service = start();
    REQUIRE(comes_to_hold(service, result_of(select)));
    REQUIRE(service.logs("documents written"));
    for (const std::string& change : changes) {
      CAPTURE(change);
      sql(change);
      REQUIRE(comes_to_hold(service, result_of(select)));
    }
    const auto outcome = service.stop();
    CHECK(run({"verify"}).ok());
    return outcome.err;
  }

  const std::vector<std::string> changes{"UPDATE customer SET name = 'Ada L' WHERE id = 1",
                                         "INSERT INTO item VALUES (4, 2, 'jug', 9)",
                                         "UPDATE item SET order_id = 4 WHERE id = 1",
                                         "UPDATE t SET customer_id = 2 WHERE id = 4",
                                         "DELETE FROM item WHERE id = 3",
                                         "DELETE FROM t WHERE id = 1",
                                         "DELETE FROM customer WHERE id = 2"};
};

bool has_reconciled(const std::string& log) { return log.find("queued a reconcile\n") != std::string::npos; }

}  // namespace

TEST_CASE_METHOD(Orders, "a linked query follows each table with no reconcile", "[mysql][mariadb][postgresql]") {
  const std::string select = GENERATE(
      as<std::string>{}, kTotals,
      "SELECT o.id, s.total FROM t o JOIN (SELECT order_id, SUM(price) AS total FROM item GROUP BY order_id) s "
      "ON s.order_id = o.id -- a comment\n",
      "SELECT id, name FROM customer WHERE id > 1 UNION ALL SELECT id, status FROM t WHERE id < 2");
  set_up(query_rule(select));
  CHECK_FALSE(run({"check"}).mentions("watch"));
  CHECK_FALSE(has_reconciled(follow(select, changes)));
}

TEST_CASE_METHOD(Orders, "computed fields and where_sql follow related rows", "[mysql][mariadb][postgresql]") {
  const std::string total = "(SELECT SUM(i.price) FROM item i WHERE i.order_id = t.id)";
  const std::string known = "EXISTS (SELECT 1 FROM customer c WHERE c.id = customer_id)";
  set_up(rule("t", fmt::format("where_sql = '{}'\n[rule.computed]\nstatus = 'UPPER({{table}}.status)'\ntotal = '{}'",
                               known, total)));
  const auto select =
      fmt::format("SELECT id, customer_id, UPPER(status) AS status, {} AS total FROM t WHERE {}", total, known);
  auto more = changes;
  more.emplace_back("UPDATE t SET status = 'sent'");
  CHECK_FALSE(has_reconciled(follow(select, more)));
}

TEST_CASE_METHOD(Orders, "a view is followed through its redefinition", "[mysql][mariadb][postgresql]") {
  sql("CREATE VIEW totals AS " + kTotals + "; CREATE VIEW v AS SELECT * FROM totals WHERE total > 0");
  const bool is_shown = is_postgres() || GENERATE(true, false);
  if (is_shown) show_views();
  set_up(fmt::format("[[rule]]\ntable = 'v'\nindex = '{}'\nid = 'id'", index()));
  CHECK(static_cast<bool>(run({"check"}).mentions("SHOW VIEW")) != is_shown);
  follow("SELECT * FROM v",
         {changes[0], "CREATE OR REPLACE VIEW totals AS " + kTotals + " HAVING o.id > 1", changes[1]});
}

TEST_CASE_METHOD(Orders, "DDL on a table that SQL reads is reconciled", "[mysql][mariadb]") {
  const std::string select =
      "SELECT c.*, (SELECT COUNT(*) FROM t WHERE t.customer_id = c.id) AS orders FROM customer c";
  set_up(query_rule(select));
  REQUIRE(catch_up().ok());
  for (const char* ddl : {"ALTER TABLE customer ADD rating INT DEFAULT 3", "ALTER TABLE customer DROP rating",
                          "SET foreign_key_checks = 0; TRUNCATE t"}) {
    CAPTURE(ddl);
    sql(ddl);
    REQUIRE(catch_up().ok());
    CHECK(holds(result_of(select)));
  }
  sql("ALTER TABLE t ADD unused INT");
  CHECK_FALSE(has_reconciled(catch_up().err));

  sql("RENAME TABLE t TO away");
  CHECK(catch_up().mentions("the server refuses the query"));
  CHECK(search.count(index()) == 2);
  sql("RENAME TABLE away TO t; INSERT INTO t (id, customer_id) VALUES (9, 1)");
  REQUIRE(catch_up().ok());
  CHECK(holds(result_of(select)));
}

TEST_CASE_METHOD(Orders, "what is not linked is reconciled unless it is watched", "[mysql][mariadb][postgresql]") {
  sql("CREATE TABLE band (name VARCHAR(9) PRIMARY KEY, low INT, high INT); INSERT INTO band VALUES ('few', 1, 2)");
  const std::string select = "SELECT t.id, b.name FROM t JOIN band b ON t.id BETWEEN b.low AND b.high";
  const bool is_watched = GENERATE(false, true);
  const std::string watch = "[[rule.watch]]\ntable = 'band'\nids = 'SELECT id FROM t WHERE id BETWEEN :low AND :high'";
  set_up(query_rule(select, is_watched ? watch : ""));
  CHECK(static_cast<bool>(run({"check"}).mentions("[[rule.watch]]")) != is_watched);
  const auto log = follow(select, {"UPDATE band SET low = 2, high = 3", "INSERT INTO band VALUES ('last', 4, NULL)",
                                   "UPDATE band SET high = 9 WHERE low = 4", "DELETE FROM band WHERE low = 2"});
  CHECK(has_reconciled(log) != is_watched);
}

TEST_CASE_METHOD(Orders, "a watch may give a bare parameter", "[mysql][mariadb][postgresql]") {
  const std::string select = "SELECT t.id, i.sku FROM t JOIN item i ON i.order_id + 0 = t.id AND i.sku = 'pot'";
  set_up(query_rule(select, "[[rule.watch]]\ntable = 'item'\nids = 'SELECT :order_id'"));
  CHECK_FALSE(has_reconciled(follow(select, {"UPDATE item SET order_id = 2 WHERE sku = 'pot'", "DELETE FROM item"})));
}

TEST_CASE_METHOD(Orders, "a watch that fails for a row leads to a reconcile", "[postgresql]") {
  sql("CREATE TABLE step (size INT PRIMARY KEY); INSERT INTO step VALUES (1)");
  const std::string select = "SELECT id FROM t WHERE id > (SELECT MIN(size) FROM step)";
  set_up(query_rule(select, "[[rule.watch]]\ntable = 'step'\nids = 'SELECT id FROM t WHERE id / :size >= 0'"));
  CHECK(has_reconciled(follow(select, {"INSERT INTO step VALUES (0)", "DELETE FROM step WHERE size = 0"})));
}

TEST_CASE_METHOD(Orders, "check warns that SQL does not run in the zone of DATETIME values", "[mysql-8.4]") {
  const auto check = [&](const std::string& expression) {
    configure({.rules = rule("t", "computed.at = \"" + expression + '"'), .source = "timezone = 'Europe/Berlin'"});
    return run({"check"});
  };
  CHECK(check("FROM_UNIXTIME(id)").mentions("runs in UTC"));
  CHECK_FALSE(check("CONVERT_TZ(FROM_UNIXTIME(id), '+00:00', '+01:00')").mentions("runs in UTC"));
}

TEST_CASE_METHOD(Orders, "a watch covers what a stored function reads", "[postgresql]") {
  sql("CREATE FUNCTION name_of(int) RETURNS text LANGUAGE sql AS 'SELECT name FROM customer WHERE id = $1'");
  const std::string computed = "computed.customer = 'name_of(customer_id)'\n";
  set_up(rule("t", computed));
  CHECK(run({"check"}).mentions("stored function"));
  sql("CREATE FUNCTION buyer(t) RETURNS text LANGUAGE sql AS 'SELECT name_of($1.customer_id)'");
  set_up(rule("t", "computed.customer = 't.buyer'"));
  CHECK(run({"check"}).mentions("stored function"));
  set_up(rule("t", computed + "[[rule.watch]]\ntable = 'customer'\nids = 'SELECT id FROM t WHERE customer_id = :id'"));
  follow("SELECT *, name_of(customer_id) AS customer FROM t",
         {changes[0], "CREATE OR REPLACE FUNCTION name_of(int) RETURNS text LANGUAGE sql AS $$SELECT 'x'$$"});
}

TEST_CASE_METHOD(Orders, "reconcile_every follows the clock across runs", "[mysql]") {
  sql("CREATE TABLE offer (id INT PRIMARY KEY, ends DATETIME); INSERT INTO offer VALUES (1, '2999-01-01')");
  const std::string filter = "where_sql = 'ends > UTC_TIMESTAMP()'\n";
  set_up(rule("offer", filter));
  CHECK(run({"check"}).mentions("reconcile_every"));
  set_up(rule("offer", filter + "reconcile_every = '1s'"));
  REQUIRE(catch_up().ok());
  CHECK(search.count(index("offer")) == 1);
  sql("SET sql_log_bin = 0; UPDATE offer SET ends = '2001-01-01'; DO SLEEP(1)");
  REQUIRE(catch_up().ok());
  CHECK(search.count(index("offer")) == 0);
}

TEST_CASE_METHOD(Orders, "SQL that fails for one row makes one dead letter", "[mysql][mariadb][postgresql]") {
  const std::string sku = "(SELECT sku FROM item WHERE order_id = t.id)";
  set_up(GENERATE(true, false) ? query_rule("SELECT id, " + sku + " AS sku FROM t")
                               : rule("t", "columns = ['id']\ncomputed.sku = '" + sku + "'"));
  CHECK(catch_up().exited(3));
  CHECK(search.count(index()) == 3);
  CHECK(run({"dead-letters", "list"}).mentions("more than"));
  sql("UPDATE item SET order_id = 2 WHERE id = 2");
  REQUIRE(catch_up().ok());
  CHECK(holds(result_of("SELECT id, " + sku + " AS sku FROM t")));
}

TEST_CASE_METHOD(Orders, "SQL that is refused is named with its line", "[mysql][mariadb][postgresql]") {
  for (const auto& [lines, culprit] : std::initializer_list<std::pair<std::string, std::string>>{
           {"computed.x = 'statu'", "statu"},
           {"computed.x = 'MAX(id)'", "refuses"},
           {"where_sql = '1 = 1) OR (1 = 1'", "parentheses"},
           {"where_sql = 'id > 0; DELETE FROM t'", "semicolon"},
           {"[[rule.watch]]\ntable = 'item'\nids = 'SELECT :order'", "order_id"},
           {"[[rule.watch]]\ntable = 'item'\nids = 'SELECT id, status FROM t'", "2 columns"}}) {
    CAPTURE(lines);
    configure({.rules = rule("t", lines)});
    const auto outcome = is_postgres() ? run({"triggers", "install"}) : catch_up();
    CHECK(outcome.refused(culprit));
    CHECK(outcome.mentions("tailrace.toml:"));
  }
}

TEST_CASE_METHOD(Orders, "SQL cannot write to the source", "[mysql][mariadb]") {
  sql(
      fmt::format("GRANT ALL ON {0}.* TO {0};\nDELIMITER //\nCREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN "
                  "DELETE FROM item; RETURN 1; END//",
                  database));
  set_up(rule("t", "computed.x = 'wipe()'"));
  CHECK(catch_up().refused("READ ONLY"));
  CHECK(sql("SELECT COUNT(*) FROM item").at(0).at(0) == "3");
}

TEST_CASE_METHOD(Orders, "a group's id may change its spelling", "[mysql][mariadb]") {
  const std::string select = "SELECT status AS id, COUNT(*) AS orders FROM t GROUP BY status";
  sql("CREATE INDEX by_status ON t (status)");
  set_up(query_rule(select));
  follow(select, {"INSERT INTO t VALUES (0, 1, 'PAID')", "DELETE FROM t WHERE id = 0", "UPDATE t SET status = 'x'"});
}

TEST_CASE_METHOD(Orders, "a query's document moves with its routing", "[mysql]") {
  write_file(folder / "shards.json", R"({"settings": {"number_of_shards": 5}})");
  set_up(query_rule(kTotals, "routing = 'customer'\nmapping = 'shards.json'"));
  follow(kTotals, changes);
}

TEST_CASE_METHOD(Orders, "an embed takes SQL, a limit and a bare value", "[mysql][mariadb][postgresql]") {
  set_up(rule("customer", R"(
    columns = ['id']
    [[rule.embed]]
    field = 'dearest'
    table = 'item'
    many = true
    through = { table = 't', on = { id = 'customer_id' }, where = "status = 'paid'" }
    on = { id = 'order_id' }
    where = 'price > 1'
    where_sql = 'id NOT IN (SELECT c.id FROM customer c WHERE c.id = item.id AND c.note IS NOT NULL)'
    computed.label = 'UPPER(sku)'
    pluck = 'label'
    order_by = 'price DESC'
    limit = 2)"));
  for (const auto& [change, labels] : std::initializer_list<std::pair<std::string, std::string>>{
           {"INSERT INTO item VALUES (5, 1, 'pin', 2), (6, 1, 'tag', 1), (7, 2, 'jug', 9)", R"(["KETTLE","MUG"])"},
           {"UPDATE t SET status = 'paid'", R"(["KETTLE","JUG"])"},
           {"UPDATE customer SET note = 'hides items 1 and 2'", R"(["JUG","PIN"])"},
           {"DELETE FROM t WHERE id < 3", "[]"}}) {
    CAPTURE(change);
    sql(change);
    REQUIRE(catch_up().ok());
    CHECK(search.documents(index("customer"), R"({"ids":{"values":["1"]}})").at(0).source["dearest"].dump() == labels);
  }
}

TEST_CASE_METHOD(Orders, "a change to a grouped query reads few rows", "[mysql][mariadb]") {
  sql(
      fmt::format("INSERT INTO customer SELECT n + 9, 'x', NULL FROM {0}; INSERT INTO t SELECT n + 9, n + 9, 'paid' "
                  "FROM {0}; INSERT INTO item SELECT n + 9, n + 9, 'mug', 2 FROM {0}; ANALYZE TABLE customer, t, item",
                  sequence(20'000)));
  set_up(query_rule(kTotals));
  const int64_t empty = rows_read();
  REQUIRE(catch_up().ok());
  CHECK(rows_read() - empty < 10 * 20'000);
  sql("UPDATE customer SET note = 'unused'; UPDATE customer SET name = 'y' WHERE id = 70; DELETE FROM item WHERE id = "
      "500");
  const int64_t changed = rows_read();
  REQUIRE(catch_up().ok());
  CHECK(rows_read() - changed < 50);
  CHECK(run({"verify"}).ok());
}

}  // namespace tailrace::test
