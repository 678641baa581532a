#include "test/bench/orders.hpp"

#include <fmt/format.h>

#include <random>

namespace tailrace::bench {

using namespace test;

void create_orders(const Sandbox& box, std::string_view vocabulary) {
  const auto words = split(vocabulary, ' ');
  std::mt19937 random(1);
  const auto phrase = [&](int length) {
    std::string text = words[random() % words.size()];
    while (--length > 0) text += ' ' + words[random() % words.size()];
    return text;
  };
  std::vector<std::string> rows(1000);
  for (size_t n = 0; n < rows.size(); ++n) rows[n] = fmt::format("({}, '{}', '{}')", n + 1, phrase(5), phrase(36));
  box.sql(fmt::format(R"(
      CREATE TABLE phrase (n INT PRIMARY KEY, short TEXT, long_one TEXT);
      INSERT INTO phrase VALUES {};
      CREATE TABLE t (id BIGINT PRIMARY KEY, customer_id INT, state ENUM('open', 'paid', 'sent'), amount DECIMAL(10,2),
                      placed_at DATETIME(6), subject VARCHAR(200), remarks TEXT, options JSON, revision INT))",
                      fmt::join(rows, ", ")));
}

std::string insert_orders(int count, int per_transaction, std::string_view table) {
  std::string script;
  for (int first = 0; first < count; first += per_transaction) {
    script += fmt::format(
        "INSERT INTO {0} SELECT {1} + n, 1 + ({1} + n) * 7 % 1000, 1 + n % 3, n * 2.49, NOW(6), short, long_one, "
        "JSON_OBJECT('express', n % 4 = 0, 'parcels', n % 9, 'word', LEFT(short, 4)), 0 "
        "FROM phrase WHERE n > {2} AND n <= {2} + {3};\n",
        table, first / 1000 * 1000, first % 1000, per_transaction);
  }
  return script;
}

void add_customers_and_items(const Sandbox& box, int orders) {
  box.sql(fmt::format(R"(
      UPDATE t SET customer_id = 1 + id % {0}; ALTER TABLE t ADD KEY (customer_id);
      CREATE TABLE customer (id INT PRIMARY KEY, name VARCHAR(40));
      INSERT INTO customer SELECT id, LEFT(subject, 40) FROM t WHERE id <= {0};
      CREATE TABLE item (id BIGINT PRIMARY KEY, order_id BIGINT, price DECIMAL(8,2), quantity INT, KEY (order_id));
      INSERT INTO item SELECT 3 * id + n, id, amount / n, n FROM t JOIN phrase ON n <= 3;
      ANALYZE TABLE t, customer, item)",
                      orders / 10));
}

}  // namespace tailrace::bench
