#include "lib/engine/reader/findable_keys.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"

namespace tailrace {
namespace {

std::set<Tuple> keys_that_are_missed(Database& database, const Table& table, const Places& key, StoredRows& rows) {
  std::set<Tuple> missed;
  for (size_t at = 0; at < rows.size(); ++at) {
    const Row row = rows[at];
    const auto is_sure = [&](size_t place) { return database.is_sure_to_find(table.columns[place], row[place].text); };
    if (std::ranges::all_of(key, is_sure)) continue;
    if (auto tuple = tuple_of(row, key)) missed.insert(std::move(*tuple));
  }
  if (missed.empty()) return missed;
  const std::vector<Tuple> tried{missed.begin(), missed.end()};
  const Aliased root{database, table, "t0"};
  const Places selected = first_places(key.size());
  database.select(fmt::format("SELECT {} FROM {} WHERE {}", root.selection(key), root.from(), root.among(key, tried)),
                  [&](Row row) { missed.erase(tuple_of(row, selected).value_or(Tuple{})); });
  return missed;
}

}  // namespace

void require_findable_keys(Database& database, std::span<const std::shared_ptr<const RoutePlan>> plans,
                           StoredRows& rows, const std::function<RowPage()>& read_again) {
  if (database.syntax().is_well_known) return;
  const Table& table = plans.front()->table();
  std::set<Places> keys{plans.front()->key()};
  for (const auto& plan : plans) keys.insert(plan->document().id_columns());
  for (const Places& key : keys) {
    const auto missed = keys_that_are_missed(database, table, key, rows);
    if (missed.empty()) continue;
    RowPage again = read_again();
    for (const Tuple& tuple : keys_that_are_missed(database, table, key, again.rows())) {
      if (!missed.contains(tuple)) continue;
      throw SetupError{fmt::format("{} has a row with ({}) = ({}), but a lookup by that key does not find it, so "
                                   "nothing is written or deleted",
                                   table.name.text(), fmt::join(names_of(table, key), ", "),
                                   printable(fmt::to_string(fmt::join(tuple, ", ")))),
                       "read the table with a `query` whose id is an integer, or is cast to text"};
    }
  }
}

}  // namespace tailrace
