#include "lib/engine/reader/unique_keys.hpp"

#include <fmt/format.h>

#include "lib/base/errors.hpp"
#include "lib/base/text.hpp"
#include "lib/source/clauses.hpp"

namespace tailrace {
namespace {

[[noreturn]] void refuse(const RoutePlan& plan, Tuple key) {
  for (std::string& value : key) value = printable(value);
  throw SetupError{
      fmt::format("{}: more than one row of {} has ({}) = ({}), and a document can hold only one",
                  plan.rule().origin.at("id"), plan.rule().query.empty() ? plan.table().name.text() : "the query",
                  fmt::join(names_of(plan.table(), plan.key()), ", "), fmt::join(key, ", ")),
      "name columns in `id` that tell all rows apart, or make one row of them, as GROUP BY does"};
}

void refuse_repeated_key(Database& database, const RoutePlan& plan, const Condition& on_key) {
  const Aliased table{database, plan.table(), "t0", relation_of(database, plan.table(), on_key)};
  std::optional<Tuple> repeated;
  const std::string key = table.columns(plan.key());
  const auto from = fmt::format("{} WHERE {} GROUP BY {} HAVING COUNT(*) > 1", table.from(), on_key(table), key);
  database.select(select_first(database, key, from, 1),
                  [&](Row row) { repeated = tuple_of(row, first_places(row.size())); });
  if (repeated) refuse(plan, *repeated);
}

}  // namespace

bool has_enforced_key(const Database& database, const Table& table) {
  return !table.derivation && database.enforces_keys(table.name);
}

void require_unique_keys(Database& database, const RoutePlan& plan) {
  if (has_enforced_key(database, plan.table())) return;
  database.set_scope(plan.scope());
  refuse_repeated_key(database, plan, [](const Aliased&) { return "1 = 1"; });
}

void require_unique_keys(Database& database, const RoutePlan& plan, StoredRows& rows, bool are_in_order) {
  if (rows.size() == 0 || has_enforced_key(database, plan.table())) return;
  std::vector<Tuple> keys;
  keys.reserve(rows.size());
  for (size_t at = 0; at < rows.size(); ++at) keys.push_back(tuple_of(rows[at], plan.key()).value_or(Tuple{}));
  // Two integers are equal exactly if their cells are, so the server need not be asked.
  const auto is_integer = [&](size_t place) { return plan.table().columns[place].type == Type::integer; };
  if (!are_in_order || !std::ranges::all_of(plan.key(), is_integer))
    return refuse_repeated_key(database, plan, [&](const Aliased& table) { return table.among(plan.key(), keys); });
  if (const auto repeated = std::ranges::adjacent_find(keys); repeated != keys.end()) refuse(plan, *repeated);
}

}  // namespace tailrace
