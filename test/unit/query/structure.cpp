#include <fmt/format.h>

#include "test/catch.hpp"
#include "test/unit/query/shop.hpp"

namespace tailrace::query {
namespace {

constexpr Dialect kMysql = Dialect::mysql;
constexpr Dialect kPostgres = Dialect::postgresql;
const Shop kShop;

Structure read(const std::string& sql, Dialect dialect, const std::vector<std::string>& id = {"id"}) {
  return read_query(sql, Shop::result(id), dialect, kShop.resolver());
}

// As in "orders.id>item.order_id". The outer column is named if it is not `id`.
std::string shown(const Path& path) {
  std::vector<std::string> hops;
  for (const Hop& hop : path) {
    std::vector<std::string> pairs;
    for (const auto& [outer, inner] : hop.on)
      pairs.push_back(outer == "id" ? inner : fmt::format("{}={}", inner, outer));
    hops.push_back(fmt::format("{}.{}", hop.table.table, fmt::join(pairs, "&")));
  }
  return path.empty() ? "root" : fmt::format("{}", fmt::join(hops, ">"));
}

// The paths of each read, or its table and a question mark.
std::string links(const Structure& structure) {
  std::vector<std::string> reads;
  for (const Read& each : structure.reads) {
    std::vector<std::string> paths;
    for (const Path& path : each.paths) paths.push_back(shown(path));
    CHECK(paths.empty() != each.obstacle.empty());
    reads.push_back(paths.empty() ? each.table.table + "?" : fmt::format("{}", fmt::join(paths, "|")));
  }
  return fmt::format("{}", fmt::join(reads, " "));
}

std::string columns(const Structure& structure) {
  std::vector<std::string> reads;
  for (const Read& each : structure.reads)
    reads.push_back(fmt::format("{}({})", each.table.table, fmt::join(each.columns, ",")));
  return fmt::format("{}", fmt::join(reads, " "));
}

// The query with its sites filled in.
std::string with_sites(std::string sql, Dialect dialect) {
  std::multimap<size_t, std::string, std::greater<>> additions;
  for (const Site& site : read(sql, dialect).sites) {
    std::string condition = site.path.empty() ? "" : shown(site.path) + ":";
    for (const auto& [column, operand] : site.operands) condition += fmt::format("<{} {}>", column, operand);
    additions.emplace(site.end, site.between + condition + site.after);
    additions.emplace(site.begin, site.before);
  }
  for (const auto& [place, text] : additions) sql.insert(place, text);
  return sql;
}

using Cases = std::vector<std::pair<std::string, std::string>>;

void check_links(const std::vector<Dialect>& dialects, const Cases& cases) {
  for (const Dialect dialect : dialects) {
    for (const auto& [sql, expected] : cases) {
      CAPTURE(sql, dialect);
      CHECK(links(read(sql, dialect)) == expected);
    }
  }
}

const std::string kOrders = "SELECT o.id FROM orders o ";
const std::string kLinked = "orders.id orders.id>item.order_id";
const std::string kUnlinked = "orders.id item?";

// clang-format off
TEST_CASE("only an equality of columns that must hold is a link") {
  const std::string join = kOrders + "JOIN item i ON ";
  check_links({kMysql, kPostgres}, {
      {join + "i.order_id = o.id", kLinked},
      {join + "((price > 1) AND ((o.id) = (order_id)))", kLinked},
      {join + "price BETWEEN 1 AND 2 AND order_id = o.id AND CASE WHEN true OR false THEN true END", kLinked},
      {join + "order_id = o.id AND i.tenant = o.tenant", "orders.id orders.id>item.order_id&tenant=tenant"},
      {join + "order_id = o.id OR price > 1", kUnlinked},
      {join + "price > 1 OR price < 0 AND order_id = o.id", kUnlinked},
      {join + "NOT order_id = o.id", kUnlinked},
      {join + "price BETWEEN 1 AND order_id = o.id", kUnlinked},
      {join + "CASE WHEN true AND order_id = o.id AND true THEN false ELSE true END", kUnlinked},
      {join + "order_id = o.id + 0", kUnlinked},
      {join + "order_id = o.id IS NOT TRUE", kUnlinked},
      {join + "order_id = :id", kUnlinked},
      {join + "price = o.id", kUnlinked},
      {kOrders + ", item WHERE order_id = o.id;", kLinked},
      {kOrders + "JOIN item USING (tenant)", "orders.id orders.id>item.tenant=tenant"},
      {kOrders + "NATURAL JOIN customer", "orders.id orders.id>customer.id"},
  });
  check_links({kMysql}, {
      {join + "price > 1 && ORDER_ID = O.id", kLinked},
      {join + "order_id <=> o.id", kUnlinked},
      {join + "order_id = o.id AND price || 1", kUnlinked},
      {join + "order_id = o.id AND 1 XOR 1", kUnlinked},
      {join + "order_id = o.id AND offset > 1 OR 1", kUnlinked},
      {join + "CASE WHEN end AND order_id = o.id AND 1 THEN 0 ELSE 1 END", kUnlinked},
      {kOrders + "USE INDEX FOR JOIN (a) STRAIGHT_JOIN item PARTITION (p) i ON order_id = o.id", kLinked},
      {kOrders + "NATURAL JOIN item", "item? orders?"},
      {"SELECT o.id, @n := @n + 1 FROM orders o", "orders?"},
  });
  check_links({kPostgres}, {
      {join + "order_id IS NOT DISTINCT FROM o.id", kUnlinked},
      {join + "(sku)::text = (status)::text", "orders.id orders.id>item.sku=status"},
      {join + "order_id::text = o.id::text", kUnlinked},
      {kOrders + "NATURAL JOIN item", "orders.id orders.id>item.id&tenant=tenant"},
      {kOrders + "JOIN item AS i (order_id, x) ON order_id = o.id", "orders.id orders.id>item.id"},
  });
}

TEST_CASE("an outer join links only toward the side that may be null") {
  check_links({kMysql, kPostgres}, {
      {kOrders + "LEFT JOIN item i ON order_id = o.id WHERE i.id IS NULL", kLinked},
      {kOrders + "RIGHT JOIN item i ON order_id = o.id", kUnlinked},
      {kOrders + "RIGHT JOIN item i ON true WHERE order_id = o.id", kLinked},
      {"SELECT o.id FROM item RIGHT OUTER JOIN orders o ON order_id = o.id", "orders.id>item.order_id orders.id"},
      {kOrders + "CROSS JOIN item LEFT JOIN customer ON order_id = o.id", "orders.id item? customer?"},
      {kOrders + "LEFT JOIN (item i JOIN product p USING (sku)) ON order_id = o.id",
       kLinked + " orders.id>item.order_id>product.sku=sku"},
      {kOrders + "LEFT JOIN (product p LEFT JOIN item i USING (sku)) ON order_id = o.id",
       "orders.id product? orders.id>item.order_id"},
      {"SELECT id FROM customer RIGHT JOIN orders USING (id)", "orders.id>customer.id orders.id"},
  });
  check_links({kPostgres}, {
      {kOrders + "FULL JOIN item ON order_id = o.id", kUnlinked},
      {"SELECT id FROM orders FULL JOIN archive USING (id)", "orders? archive?"},
  });
}

TEST_CASE("a subquery is linked by its own equalities, or by IN") {
  check_links({kMysql, kPostgres}, {
      {"SELECT id, (SELECT sku FROM item WHERE order_id = o.id ORDER BY price LIMIT 1) FROM orders o", kLinked},
      {kOrders + "WHERE NOT EXISTS (SELECT 1 FROM item WHERE order_id = o.id GROUP BY sku) OR true", kLinked},
      {kOrders + "WHERE EXISTS (SELECT 1 FROM item WHERE order_id = id)", kUnlinked},
      {kOrders + "WHERE EXISTS (SELECT 1 FROM item o WHERE order_id = o.id)", kUnlinked},
      {kOrders + "WHERE EXISTS (SELECT 1 FROM item, nowhere WHERE order_id = customer_id)", kUnlinked},
      {kOrders + "WHERE tenant > (SELECT AVG(price) FROM item)", kUnlinked},
      {kOrders + ", LATERAL (SELECT MAX(price) FROM item WHERE order_id = o.id) m", kLinked},
      {kOrders + "WHERE id IN (SELECT order_id FROM item GROUP BY order_id HAVING COUNT(*) > 1)", kLinked},
      {kOrders + "WHERE (id, 1) = ANY (SELECT order_id, tenant FROM item)", kLinked},
      {kOrders + "WHERE id NOT IN (SELECT order_id FROM item)", kUnlinked},
      {kOrders + "WHERE NOT (id IN (SELECT order_id FROM item))", kUnlinked},
      {kOrders + "WHERE id IN (SELECT order_id FROM item) IS NULL", kUnlinked},
      {kOrders + "WHERE id IN (SELECT order_id FROM item LIMIT 3)", kUnlinked},
      {"SELECT id, id IN (SELECT order_id FROM item) FROM orders", kUnlinked},
      {kOrders + ", item i WHERE EXISTS (SELECT 1 FROM customer WHERE i.order_id = o.id)", kUnlinked + " customer?"},
  });
  check_links({kMysql}, {
      {"SELECT id, 1 AS customer_id, (SELECT 1 FROM item WHERE order_id = customer_id) FROM orders", kUnlinked},
  });
}

TEST_CASE("a derived table is entered only by a column that splits it") {
  const auto joined = [](const std::string& query) { return kOrders + "LEFT JOIN (" + query + ") d ON d.order_id = o.id"; };
  check_links({kMysql, kPostgres}, {
      {joined("SELECT * FROM item"), kLinked},
      {joined("SELECT DISTINCT order_id, sku FROM item"), kLinked},
      {joined("SELECT order_id, SUM(price) total FROM item GROUP BY sku, order_id"), kLinked},
      {joined("SELECT order_id FROM item GROUP BY 1"), kLinked},
      {joined("SELECT order_id FROM item GROUP BY id"), kLinked},
      {joined("SELECT order_id FROM item GROUP BY sku"), kUnlinked},
      {joined("SELECT tenant AS order_id FROM item GROUP BY order_id"), kUnlinked},
      {joined("SELECT order_id FROM item GROUP BY order_id, ROLLUP (sku)"), kUnlinked},
      {joined("SELECT order_id FROM item GROUP BY order_id, sku WITH ROLLUP"), kUnlinked},
      {joined("SELECT order_id, MAX(price) FROM item"), kUnlinked},
      {joined("SELECT order_id + 0 AS order_id FROM item"), kUnlinked},
      {joined("SELECT order_id, SUM(price) OVER (PARTITION BY sku, order_id ORDER BY id) FROM item"), kLinked},
      {joined("SELECT order_id, RANK() OVER (w ORDER BY id) FROM item WINDOW w AS (PARTITION BY order_id)"), kLinked},
      {joined("SELECT order_id, RANK() OVER w FROM item WINDOW w AS (PARTITION BY sku)"), kUnlinked},
      {joined("SELECT order_id, RANK() OVER (PARTITION BY order_id), COUNT(*) OVER () FROM item"), kUnlinked},
      {joined("(SELECT order_id FROM item) LIMIT 1"), kUnlinked},
      {joined("SELECT order_id FROM item OFFSET 1 ROWS"), kUnlinked},
      {joined("SELECT order_id FROM item EXCEPT (SELECT id FROM archive LIMIT 1)"), kLinked + " archive?"},
      {joined("SELECT order_id FROM item UNION SELECT 1"), kUnlinked},
      {kOrders + "JOIN totals t ON t.id = o.id", kLinked},
      {"WITH orders (id) AS (SELECT customer_id FROM orders) SELECT id FROM orders", "orders.customer_id"},
      {"WITH a AS (SELECT * FROM item), unused AS (TABLE product) " + kOrders + "JOIN a ON a.order_id = o.id, a b",
       kLinked + " item?"},
      {"WITH RECURSIVE r AS (SELECT order_id FROM item UNION SELECT id FROM item JOIN r USING (order_id)) " + kOrders +
       "JOIN r ON r.order_id = o.id", kUnlinked + " item?"},
      {kOrders + "JOIN (SELECT order_id, sku FROM item GROUP BY 1, 2) d ON order_id = o.id JOIN product USING (sku)",
       kLinked + " orders.id>item.order_id>product.sku=sku"},
      {kOrders + "JOIN (SELECT order_id, MAX(sku) AS sku FROM item GROUP BY 1) d ON order_id = o.id JOIN product USING (sku)",
       kLinked + " product?"},
      {kOrders + "JOIN (SELECT code FROM product GROUP BY code) d ON code = status", "orders.id product?"},
  });
  check_links({kPostgres}, {
      {joined("SELECT DISTINCT ON (order_id) order_id, sku FROM item ORDER BY order_id, price"), kLinked},
      {joined("SELECT DISTINCT ON (sku) order_id FROM item"), kUnlinked},
      {joined("SELECT order_id FROM item ORDER BY RANK() OVER ()"), kUnlinked},
  });
}

TEST_CASE("the id is anchored in a table of each branch") {
  check_links({kMysql, kPostgres}, {
      {"SELECT * FROM orders UNION ALL SELECT * FROM archive", "orders.id archive.id"},
      {"SELECT id FROM orders UNION SELECT id + 9 FROM archive", "orders? archive?"},
      {"SELECT id FROM orders UNION SELECT id FROM archive ORDER BY id LIMIT 9", "orders? archive?"},
      {"SELECT u.id FROM (TABLE orders UNION TABLE archive) u JOIN customer c ON c.id = customer_id",
       "orders.id archive.id orders.id>customer.id=customer_id|archive.id>customer.id=customer_id"},
      {"SELECT order_id id FROM item JOIN orders o ON o.id = order_id GROUP BY order_id", "orders.id>item.order_id orders.id"},
      {"SELECT order_id id FROM item LEFT JOIN orders o ON o.id = order_id GROUP BY 1", "item.order_id item.order_id>orders.id=order_id"},
      {"SELECT sku AS id FROM product JOIN item USING (sku) GROUP BY sku", "product.sku product.sku>item.sku=sku"},
      {"SELECT id, RANK() OVER (ORDER BY tenant) FROM orders", "orders?"},
      {"SELECT status AS id FROM orders GROUP BY status", "orders?"},
      {"SELECT sku AS id FROM product EXCEPT SELECT sku FROM item", "product? item?"},
  });

  const std::string pairs = "SELECT o.id, sku FROM orders o JOIN item ON ";
  CHECK(read(pairs + "order_id = o.id", kMysql, {"id", "sku"}).anchors ==
        std::vector<Hop>{{{"shop", "item"}, {{"id", "order_id"}, {"sku", "sku"}}}});
  const Structure spanning = read(pairs + "order_id = customer_id", kMysql, {"id", "sku"});
  CHECK(spanning.anchors.empty());
  CHECK(spanning.reads.at(0).obstacle == "the columns of the id are in several tables");
}

TEST_CASE("a link by a key wins over a shorter one") {
  CHECK(links(read(kOrders + "JOIN customer c ON c.id = customer_id JOIN item i ON i.tenant = o.tenant AND i.id = c.id", kMysql)) ==
        "orders.id orders.id>customer.id=customer_id orders.id>customer.id=customer_id>item.id");
}

TEST_CASE("views are read as the servers print them") {
  const std::string expected = "orders.id orders.id>customer.id=customer_id orders.id>item.order_id";
  check_links({kMysql}, {
      {"select `o`.`id` AS `id`,(concat(convert(`c`.`name` using utf8mb4),_utf8mb4' ') collate utf8mb4_bin) AS `n`,"
       "group_concat(`shop`.`item`.`sku` order by `shop`.`item`.`id` ASC separator ',') AS `s`,"
       "cast(`o`.`tenant` as char(3) charset utf8mb4) AS `t` from ((`shop`.`orders` `o` join `shop`.`customer` `c`) "
       "left join `shop`.`item` on(((`shop`.`item`.`order_id` = `o`.`id`) and (0 <> left(`c`.`note`,1))))) "
       "where ((`c`.`id` = `o`.`customer_id`) and (`o`.`status` is not null)) group by `o`.`id`", expected}});
  check_links({kPostgres}, {
      {" SELECT o.id,\n (c.name)::character varying(3) COLLATE pg_catalog.\"C\" AS n,\n"
       " percentile_cont((0.5)::double precision) WITHIN GROUP (ORDER BY ((i.price)::double precision)) AS p,\n"
       " count(*) FILTER (WHERE ((o.status)::text = ANY (ARRAY['a'::text, 'b'::shop.kind]))) AS f,\n"
       " EXTRACT(year FROM '2020-01-01'::timestamp with time zone) AS y\n"
       " FROM ((shop.orders o\n JOIN customer c ON ((c.id = o.customer_id)))\n"
       " LEFT JOIN ONLY item i ON (((i.order_id = o.id) AND (i.price > (0)::numeric))))\n GROUP BY o.id, c.name;", expected}});
}

TEST_CASE("a read has every column that may be mentioned") {
  const auto [dialect, sql, expected] = GENERATE(table<Dialect, std::string, std::string>({
      {kMysql, "SELECT ID, COUNT(*) AS status FROM orders GROUP BY tenant", "orders(id,tenant)"},
      {kMysql, "SELECT c.* FROM customer c JOIN orders USING (id)", "customer(country,id,name,note) orders(id)"},
      {kMysql, "SELECT o.id FROM orders o, item ORDER BY tenant", "orders(id,tenant) item(tenant)"},
      {kMysql, "SELECT (SELECT sku FROM item o WHERE o.status) FROM orders o", "orders(status) item(id,order_id,price,sku,tenant)"},
      {kMysql, "SELECT _rowid FROM customer", "customer(country,id,name,note)"},
      {kMysql, "SELECT 1 FROM customer, JSON_TABLE(note, '$' COLUMNS (a INT PATH '$')) j", "customer(note)"},
      {kPostgres, "SELECT to_json(c) FROM customer c", "customer(country,id,name,note)"},
      {kPostgres, "SELECT c.to_json FROM customer c", "customer(country,id,name,note)"},
      {kPostgres, "SELECT (note)[:id], \"NAME\" FROM customer", "customer(id,note)"},
      {kPostgres, "SELECT string_agg((SELECT sku FROM item), ',' ORDER BY tenant) FROM orders", "orders(tenant) item(sku)"},
      {kPostgres, "SELECT (SELECT note FROM unnest(name) WITH ORDINALITY u) FROM customer", "customer(name,note)"},
  }));
  CAPTURE(sql);
  CHECK(columns(read(sql, dialect)) == expected);
}

TEST_CASE("a condition on the id has a site wherever it changes nothing") {
  const auto [sql, expected] = GENERATE(table<std::string, std::string>({
      {"SELECT id FROM orders -- all", "SELECT id FROM orders WHERE (<id orders.`id`>) -- all"},
      {"SELECT o.id FROM orders o WHERE 1 OR 2 # c\nGROUP BY id", "SELECT o.id FROM orders o WHERE (1 OR 2) AND (<id o.`id`>) # c\nGROUP BY id"},
      {"(SELECT * FROM orders) UNION SELECT * FROM shop.archive",
       "(SELECT * FROM orders WHERE (<id orders.`id`>)) UNION SELECT * FROM shop.archive WHERE (<id shop.archive.`id`>)"},
      {kOrders + "LEFT JOIN (SELECT order_id FROM item GROUP BY 1) s ON order_id = id",
       kOrders + "LEFT JOIN (SELECT order_id FROM item WHERE (<id item.`order_id`>) GROUP BY 1) s ON order_id = id WHERE (<id o.`id`>)"},
      {"WITH c AS (SELECT DISTINCT id k FROM customer) " + kOrders + "JOIN c ON k = customer_id",
       "WITH c AS (SELECT DISTINCT id k FROM customer WHERE (orders.id:<customer_id customer.`id`>)) " + kOrders +
       "JOIN c ON k = customer_id WHERE (<id o.`id`>)"},
      {"WITH c AS (SELECT id FROM customer) SELECT c.id FROM c, c d",
       "WITH c AS (SELECT id FROM customer) SELECT c.id FROM c, c d WHERE (<id c.`id`>)"},
      {"SELECT * FROM totals", "SELECT * FROM totals WHERE (<id totals.`id`>)"},
      {"SELECT id FROM orders LIMIT 1", "SELECT id FROM orders LIMIT 1"},
  }));
  CHECK(with_sites(sql, kMysql) == expected);
}
// clang-format on

TEST_CASE("expressions are linked to their table") {
  const auto of_orders = [](const std::vector<std::string>& expressions) {
    return read_expressions(expressions, kShop.table("orders"), kMysql, kShop.resolver());
  };
  const Structure structure = of_orders({"UPPER(status)", "(SELECT SUM(price) FROM item WHERE order_id = orders.id)",
                                         "(SELECT 1 FROM orders o WHERE o.tenant = shop.orders.id + 1)"});
  CHECK(links(structure) == "root item.order_id orders?");
  CHECK(columns(structure) == "orders(id,status) item(order_id,price) orders(tenant)");
  CHECK(links(of_orders({"id IN (SELECT order_id FROM item)"})) == "root item?");
  CHECK(links(of_orders({"(id IN (SELECT order_id FROM item)) IS TRUE"})) == "root item.order_id");
  CHECK(links(of_orders({"RANK() OVER (ORDER BY id)"})) == "root orders?");
  CHECK(links(of_orders({"@n := @n + 1"})) == "root orders?");
}

TEST_CASE("functions, views and what is hidden are listed") {
  using Names = std::set<TableName>;
  const Structure structure =
      read("SELECT id, Lib.Tax(NOW()), CAST(1 AS CHAR(2)) FROM secret, gone WHERE id IN (1) AND CURRENT_DATE", kMysql);
  CHECK(structure.functions == Names{{"", "cast"}, {"", "current_date"}, {"", "now"}, {"Lib", "tax"}});
  CHECK(structure.views == Names{{"shop", "secret"}});
  CHECK(structure.hidden == Names{{"", "gone"}, {"shop", "secret"}});
}

TEST_CASE("what is not understood reads all of each table that it may name") {
  const Structure structure = read("SELECT id, RAND() FROM shop.customer /*!50700 JOIN totals USING (id) */", kMysql);
  CHECK(links(structure) == "customer? item?");
  CHECK(columns(structure) == "customer(country,id,name,note) item(id,order_id,price,sku,tenant)");
  CHECK(structure.functions.contains({"", "rand"}));
  CHECK(structure.views == std::set<TableName>{{"shop", "totals"}});

  const Structure with_view = read(kOrders + "JOIN odd USING (id)", kMysql);
  CHECK(links(with_view) == "item? orders.id");
  CHECK(with_view.reads.at(0).obstacle == "in the view shop.odd, the SQL is not understood at \"FOR\"");
}

TEST_CASE("SQL past a limit is unlinked") {
  const auto obstacle = [](const std::string& sql) { return read(sql, kPostgres).reads.at(0).obstacle; };
  const auto nested = [](size_t depth) { return std::string(depth, '(') + kOrders + std::string(depth, ')'); };
  CHECK(obstacle(nested(90)).empty());
  CHECK(obstacle(nested(10000)) == "the SQL is nested too deeply");
  CHECK(obstacle("SELECT id FROM endless") == "the SQL is nested too deeply");

  std::string doubling = "WITH c0 AS (SELECT id FROM orders)";
  std::string chain = "SELECT t0.id FROM orders t0";
  for (int n = 1; n <= 30; ++n) {
    doubling += fmt::format(", c{0} AS (SELECT a.id FROM c{1} a, c{1} b)", n, n - 1);
    chain += fmt::format(" LEFT JOIN orders t{0} ON t{0}.id = t{1}.tenant", n, n - 1);
  }
  CHECK(obstacle(doubling + " SELECT id FROM c30") == "the SQL is too large");
  const Structure long_chain = read(chain, kMysql);
  CHECK(long_chain.reads.at(11).paths.at(0).size() == 12);
  CHECK(long_chain.reads.at(12).paths.empty());
}

}  // namespace
}  // namespace tailrace::query
