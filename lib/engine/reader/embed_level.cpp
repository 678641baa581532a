#include "lib/engine/reader/embed_level.hpp"

#include <fmt/core.h>

#include "lib/engine/reader/evaluation.hpp"

namespace tailrace {
namespace {

constexpr size_t kOverheadBytes = 200;  // The memory that a kept row takes besides its text.

}  // namespace

EmbedLevel::EmbedLevel(const EmbedPlan& plan, size_t outer_rows, size_t most_objects)
    : lists(outer_rows),
      plan_{plan},
      most_objects_{most_objects},
      longest_list_{plan.embed->many ? std::min(plan.embed->limit, plan.embed->max_rows + 1) : 1},
      places_{union_of(union_of(plan.object.mapped(), plan.object.filter_columns()), plan.key)},
      waiting_{plan.table().columns.size(), places_} {}

std::string EmbedLevel::in_field(std::string_view fault) const {
  return fmt::format("in \"{}\", {}", plan_.embed->field, fault);
}

void EmbedLevel::take(size_t outer, Row link_row, Row row) {
  auto& list = lists[outer];
  if (overflowed || list.size() >= longest_list_) return;
  try {
    const auto& link_filter = plan_.links.front().filter;
    if ((link_filter && !link_filter->matches(link_row)) || !plan_.object.matches(row)) return;
  } catch (const BadValue& fault) {
    return fail(outer, fault.what());
  }
  packed_.clear();
  for (const size_t place : plan_.key) pack_value(row[place].text, packed_);
  const auto [entry, is_new] = seen_.try_emplace(packed_, seen_.size());
  list.push_back(entry->second);
  bytes_ += sizeof(size_t);
  if (!is_new) return;

  bytes_ += kOverheadBytes;
  overflowed = seen_.size() > most_objects_;
  if (has_computed_fields() || !plan_.embeds.empty()) keys.push_back(tuple_of(row, plan_.key).value_or(Tuple{}));
  if (!has_computed_fields()) return write_object(row);
  cells_.clear();
  for (const size_t place : places_) cells_.push_back(row[place]);
  waiting_.add(cells_);
}

void EmbedLevel::write_object(Row row) {
  scratch_.clear();
  try {
    plan_.embed->pluck.empty() ? plan_.object.write_members(row, scratch_) : plan_.object.write_plucked(row, scratch_);
    objects.push_back({std::string{scratch_.view()}});
  } catch (const BadValue& fault) {
    objects.push_back({.fault = in_field(fault.what())});
  }
  bytes_ += scratch_.size();
}

void EmbedLevel::finish(Database& database, RowErrors& errors, size_t most_bytes) {
  if (overflowed || !has_computed_fields()) return;
  Evaluation evaluation{
      database, errors, {plan_.table(), plan_.key, *plan_.expressions, true, false}, keys, most_bytes};
  overflowed = evaluation.is_over_budget();
  for (size_t at = 0; at < keys.size() && !overflowed; ++at) {
    write_object(evaluation.widen(keys[at], waiting_[at]));
    if (const auto fault = evaluation.fault(keys[at]); !fault.empty()) objects.back().fault = in_field(fault);
  }
}

}  // namespace tailrace
