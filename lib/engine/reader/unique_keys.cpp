#include "lib/engine/reader/unique_keys.hpp"

#include <fmt/format.h>

#include "lib/base/errors.hpp"
#include "lib/base/text.hpp"

namespace tailrace {
namespace {

void refuse_repeated_key(Database& database, const RoutePlan& plan, const Aliased& table,
                         const std::string& condition) {
  std::vector<std::string> values;
  database.select(fmt::format("SELECT {0} FROM {1} WHERE {2} GROUP BY {0} HAVING COUNT(*) > 1 LIMIT 1",
                              table.columns(plan.key()), table.from(), condition),
                  [&](Row row) {
                    for (const Cell& cell : row) values.push_back(printable(cell.text));
                  });
  if (values.empty()) return;
  throw SetupError{fmt::format("{}: more than one row of {} has ({}) = ({}), and a document can hold only one",
                               plan.rule().origin.at("id"), plan.table().name.text(),
                               fmt::join(names_of(plan.table(), plan.key()), ", "), fmt::join(values, ", ")),
                   "name columns in `id` that tell all rows apart, or make one row of them, as GROUP BY does"};
}

}  // namespace

void require_unique_keys(Database& database, const RoutePlan& plan) {
  if (database.enforces_keys(plan.table().name)) return;
  refuse_repeated_key(database, plan, {database, plan.table(), "t0"}, "1 = 1");
}

void require_unique_keys(Database& database, const RoutePlan& plan, StoredRows& rows) {
  if (rows.size() == 0 || database.enforces_keys(plan.table().name)) return;
  std::vector<Tuple> keys;
  keys.reserve(rows.size());
  for (size_t at = 0; at < rows.size(); ++at) keys.push_back(tuple_of(rows[at], plan.key()).value_or(Tuple{}));
  const Aliased table{database, plan.table(), "t0"};
  refuse_repeated_key(database, plan, table, table.among(plan.key(), keys));
}

}  // namespace tailrace
