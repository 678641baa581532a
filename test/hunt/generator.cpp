#include "test/hunt/generator.hpp"

#include <fmt/format.h>

#include "test/hunt/rules.hpp"
#include "test/hunt/statements.hpp"

namespace tailrace::test::hunt {
namespace {

constexpr size_t kRules = 3;

std::string random_settings(const Dialect& dialect, Random& random, uint64_t seed) {
  std::string text;
  if (const auto block = seed / kSeedsPerServer; block % 2 == 1) {
    Random of_block(block);
    for (const auto& flags : dialect.server_flags) text += fmt::format("-- @server {}\n", of_block.pick(flags));
  }
  for (const auto& settings : dialect.sessions) text += fmt::format("-- @session {}\n", random.pick(settings));
  return text;
}

std::string random_changes(Statements& statements, Random& random) {
  std::string text;
  for (auto left = random.between(3, 12); left > 0; --left) {
    const auto roll = random.below(100);
    text += roll < 8 ? statements.ddl() : roll < 20 ? statements.transaction() : statements.write();
  }
  return text;
}

std::string random_step(const Dialect& dialect, Random& random) {
  const auto roll = random.below(100);
  if (roll < 12) return random.pick(dialect.reconciles) + '\n';
  if (roll < 16) return fmt::format("-- @reindex r{}\n", random.between(1, kRules));
  return random.one_of({"-- @sync\n", "-- @sync\n", "-- @sync\n", "-- @start\n", "-- @verify\n", "-- @stop\n",
                        "-- @kill\n", "-- @kill\n-- @start\n"});
}

}  // namespace

Script generate(const std::string& kind, uint64_t seed) {
  const auto dialect = dialect_of(kind);
  Random random(seed);
  auto text = fmt::format("-- @tags [{}]\n-- @tolerate errors\n-- @tolerate refusals\n", kind);
  text += random_settings(dialect, random, seed) + dialect.prelude + '\n';

  Schema schema(dialect, random);
  for (auto left = random.between(2, 4); left > 0; --left) text += schema.add_table();
  Fragments fragments(dialect, schema, random);
  text += random_rules(schema, random, kRules, has_sql(seed) ? &fragments : nullptr);

  Statements statements(dialect, schema, random);
  bool may_be_large = true;
  for (auto& table : schema.tables()) {
    for (auto left = random.between(5, 10); left > 0; --left) text += statements.insert(table);
    if (!random.percent(12) || !may_be_large) continue;
    text += statements.insert_many(table);
    // A join of several large tables would take too long.
    may_be_large = !has_sql(seed);
  }
  text += random.pick(dialect.beginnings) + '\n';
  for (auto rounds = random.between(3, 6); rounds > 0; --rounds) {
    text += random_changes(statements, random);
    if (rounds > 1) text += random_step(dialect, random);
  }
  return read_script(text);
}

}  // namespace tailrace::test::hunt
