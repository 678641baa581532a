#include "test/harness/workload.hpp"

#include <fmt/core.h>

#include <array>
#include <random>

namespace tailrace::test {

std::string sequence(int count) {
  std::string sum = "1";
  std::string digits;
  for (int64_t weight = 1; weight == 1 || weight < count; weight *= 10) {
    sum += fmt::format(" + {0} * d{0}.d", weight);
    digits += weight == 1 ? "(SELECT 0 AS d" : ", (SELECT 0 AS d";
    for (int digit = 1; digit < 10; ++digit) digits += fmt::format(" UNION ALL SELECT {}", digit);
    digits += fmt::format(") d{}", weight);
  }
  return fmt::format("(SELECT {0} AS n FROM {1} WHERE {0} <= {2}) numbers", sum, digits, count);
}

std::string add_items(int count, int after) {
  return fmt::format("INSERT INTO t (id, qty, note) SELECT {} + n, n % 10, CONCAT('item ', n) FROM {};", after,
                     sequence(count));
}

std::string shuffle_items(unsigned seed, int steps, int keys) {
  // {0} and {1} are ids, and {2} is a number that no other step has.
  constexpr std::array kSteps{
      "INSERT INTO t (id, qty, note) VALUES ({0}, 0, 'new {2}') ON DUPLICATE KEY UPDATE note = 'again {2}';",
      "INSERT IGNORE INTO t (id, qty, note) VALUES (-{2}, 0, 'only once');",
      "UPDATE t SET qty = qty + 1 WHERE id >= {0} AND id < {0} + 8;",
      "UPDATE t SET note = NULL WHERE id = {0};",
      "UPDATE IGNORE t SET id = {1} WHERE id = {0};",
      "DELETE FROM t WHERE id = {0};",
      "BEGIN; DELETE FROM t WHERE id = {0}; REPLACE INTO t (id, qty, note) VALUES ({1}, 1, 'pair {2}'); COMMIT;",
      "BEGIN; UPDATE t SET note = 'undone' WHERE id = {0}; ROLLBACK;"};
  std::mt19937 random(seed);
  std::string script;
  for (int step = 1; step <= steps; ++step) {
    const auto* statement = kSteps.at(random() % kSteps.size());
    const auto first = random() % keys;
    const auto second = random() % keys;
    script += fmt::format(fmt::runtime(statement), first, second, seed % 10'000 * 100'000 + step);
    script += " DO SLEEP(0.003);\n";
  }
  return script;
}

}  // namespace tailrace::test
