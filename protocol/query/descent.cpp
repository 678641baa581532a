#include "protocol/query/descent.hpp"

#include "protocol/query/comparison.hpp"
#include "protocol/query/groupings.hpp"

namespace tailrace::query {
namespace {

void descend_into(const Fields& fields, size_t above, Budget& budget, Descent& descent) {
  const Source& source = source_of(fields);
  if (source.table != nullptr) descent.ends.push_back({fields, above});
  for (Block* branch : source.branches) {
    budget.spend_on_objects(fields.size());
    Fields inner;
    std::map<size_t, Fields> by_source;
    for (const auto& [number, field] : fields) {
      if (!splits_by(*branch, field.place, budget)) continue;
      const Ref ref = branch->outputs[field.place].ref.value();
      inner[number] = by_source[ref.source->number][number] = ref;
    }
    if (inner.empty()) continue;
    const size_t step = descent.steps.size();
    descent.steps.push_back({branch, std::move(inner), above});
    for (const auto& [number, part] : by_source) descend_into(part, step, budget, descent);
  }
}

void add_origins(const Fields& fields, Budget& budget, std::vector<Fields>& origins) {
  const Source& source = source_of(fields);
  if (source.table != nullptr) origins.push_back(fields);
  for (const Block* branch : source.branches) {
    budget.spend_on_objects(fields.size());
    Fields inner;
    for (const auto& [number, field] : fields) {
      const Ref ref = branch->outputs[field.place].ref.value();
      if (inner.empty() || ref.source == &source_of(inner)) inner[number] = ref;
    }
    add_origins(inner, budget, origins);
  }
}

}  // namespace

Descent descend(const Fields& fields, Budget& budget) {
  Descent descent;
  descend_into(fields, Descent::kTop, budget, descent);
  return descent;
}

std::vector<Fields> origins_of(const Fields& fields, Budget& budget) {
  std::vector<Fields> origins;
  add_origins(fields, budget, origins);
  return origins;
}

bool is_key(const Fields& fields) {
  std::vector<size_t> places;
  for (const auto& [number, field] : fields) places.push_back(field.place);
  return source_of(fields).table != nullptr && covers_key(*source_of(fields).table, places);
}

}  // namespace tailrace::query
