#include "lib/engine/reader/evaluation.hpp"

#include <fmt/core.h>

#include "lib/source/query.hpp"
#include "protocol/query/derivation.hpp"

namespace tailrace {

Evaluation::Evaluation(Database& database, RowErrors& errors, const Query& query, const std::vector<Tuple>& keys,
                       size_t budget_bytes)
    : is_filtered_{query.with_filter && !query.expressions.derivation->filter.empty()},
      width_{query.with_fields ? query.expressions.columns.size() : 0},
      values_{width_, first_places(width_)} {
  if (width_ == 0 && !is_filtered_) return;
  const Derivation& sql = *query.expressions.derivation;
  std::string fields;
  for (size_t at = 0; at < width_; ++at)
    fields += ", " + database.selection(query.expressions.columns[at], "(" + sql.expressions[at] + ")");
  const Places selected_key = first_places(query.key.size());

  const auto keep = [&](Row row) {
    is_over_budget_ |= keys.size() > 1 && values_.size_bytes() > budget_bytes;
    if (is_over_budget_) return;
    found_[tuple_of(row, selected_key).value_or(Tuple{})] = values_.size();
    values_.add(row.last(width_));
  };
  const auto select = [&](std::span<const Tuple> some) {
    const Condition among = [&](const Aliased& rows) { return rows.among(query.key, some); };
    const Aliased rows{database, query.table, database.quote(query.table.name.table),
                       relation_of(database, query.table, among)};
    database.select(fmt::format("SELECT {}{} FROM {} WHERE {}{}", rows.selection(query.key), fields, rows.from(),
                                among(rows), is_filtered_ ? " AND (" + sql.filter + ")" : ""),
                    keep);
  };
  for (size_t from = 0; from < keys.size() && !is_over_budget_; from += kMostTuples) {
    errors.isolate(query.expressions.name, std::span{keys}.subspan(from, std::min(kMostTuples, keys.size() - from)),
                   select, [&](const Tuple& key, std::string why) { faults_[key] = std::move(why); });
  }
}

std::string Evaluation::fault(const Tuple& key) const {
  const auto found = faults_.find(key);
  return found != faults_.end() ? found->second : "";
}

// A row that was deleted since it was read gets NULLs, and its delete is still to come.
Row Evaluation::widen(const Tuple& key, Row row) {
  wide_.assign(row.begin(), row.end());
  if (const auto found = found_.find(key); found != found_.end() && width_ > 0)
    std::ranges::copy(values_[found->second], std::back_inserter(wide_));
  wide_.resize(row.size() + width_, Cell::null());
  return wide_;
}

}  // namespace tailrace
