#include "protocol/query/anchors.hpp"

#include <algorithm>

#include "protocol/query/comparison.hpp"
#include "protocol/query/groupings.hpp"
#include "protocol/query/scope.hpp"

namespace tailrace::query {
namespace {

// Which rows with equal ids the queries above take together. If 'a' and 'A' are, a change to the row of one alters or
// replaces the document of the other.
enum class Merging : uint8_t { none, of_one_table, of_several_tables };

// The field first, then those that the block's joins make equal to it, and that spell and sort their values alike.
std::vector<Ref> equals_of(const Ref& field, const Block& block, Graph& graph) {
  std::vector<Ref> equals{field};
  const Column& column = *field.field().like;
  for (size_t next = 0; next < equals.size() && has_one_spelling(column, graph.dialect); ++next) {
    graph.budget.spend_on_steps(block.equal.size());
    for (const auto& [one, other] : block.equal) {
      if (one != equals[next] && other != equals[next]) continue;
      const Ref& found = one == equals[next] ? other : one;
      const Column& like = *found.field().like;
      graph.budget.spend_on_steps(equals.size());
      const bool is_alike = sort_alike(column, like, graph.dialect) && has_one_spelling(like, graph.dialect);
      if (is_alike && std::ranges::count(equals, found) == 0) equals.push_back(found);
    }
  }
  return equals;
}

// The id, in each source of the block that has all of it. The source of its first column comes first.
std::vector<Fields> holders_of(const Fields& id, const Block& block, Graph& graph) {
  std::vector<Fields> holders;
  for (const auto& [number, field] : id) {
    for (const Ref& ref : equals_of(block.outputs[field.place].ref.value(), block, graph)) {
      graph.budget.spend_on_steps(holders.size());
      const auto holder =
          std::ranges::find_if(holders, [&](const Fields& each) { return &source_of(each) == ref.source; });
      (holder == holders.end() ? holders.emplace_back() : *holder).emplace(number, ref);
    }
  }
  std::erase_if(holders, [&](const Fields& holder) { return holder.size() < id.size(); });
  return holders;
}

Anchors anchors_in(const Fields& id, Merging merging, Graph& graph);

Anchors anchors_of_branch(const Fields& id, Block& block, Merging merging, Graph& graph) {
  for (const auto& [number, field] : id) {
    if (!splits_by(block, field.place, graph.budget)) return {.obstacle = block.obstacle};
  }
  if (block.distinct || !block.groupings.empty()) merging = std::max(merging, Merging::of_one_table);
  Anchors best{.obstacle = "the columns of the id are in several tables"};
  for (const Fields& holder : holders_of(id, block, graph)) {
    Anchors anchors = anchors_in(holder, merging, graph);
    if (!anchors.found.empty() && std::ranges::all_of(anchors.found, is_key)) return anchors;
    if (best.found.empty()) best = std::move(anchors);
  }
  return best;
}

Anchors anchors_in(const Fields& id, Merging merging, Graph& graph) {
  const Source& source = source_of(id);
  if (source.table != nullptr) {
    const bool one_spelling = std::ranges::all_of(
        id, [&](const auto& each) { return has_one_spelling(*each.second.field().like, graph.dialect); });
    if (one_spelling || merging == Merging::none || (merging == Merging::of_one_table && is_key(id))) return {{id}};
    return {.obstacle = "rows that are grouped may spell the id in different ways"};
  }
  if (source.compares_rows || (source.branches.size() > 1 && merging != Merging::none)) {
    merging = Merging::of_several_tables;
  }
  Anchors all;
  for (Block* branch : source.branches) {
    Anchors anchors = anchors_of_branch(id, *branch, merging, graph);
    if (anchors.found.empty()) return anchors;
    std::ranges::move(anchors.found, std::back_inserter(all.found));
  }
  return all;
}

}  // namespace

Fields id_fields(Source& query, const Table& result, const Key& key, Dialect dialect) {
  const bool by_place = !query.branches[0]->has_unknown_outputs && query.fields.size() == result.columns.size();
  Fields id;
  for (const size_t column : result.places(key)) {
    const auto is_named = [&](const Source::Field& field) {
      return same_column_name(field.name, result.columns[column].name, dialect);
    };
    if (!by_place && std::ranges::count_if(query.fields, is_named) != 1) return {};
    const auto named = std::ranges::find_if(query.fields, is_named) - query.fields.begin();
    const Ref ref{&query, by_place ? column : static_cast<size_t>(named)};
    if (ref.field().like == nullptr) return {};
    id.emplace(id.size(), ref);
  }
  return id;
}

Anchors find_anchors(const Fields& id, Graph& graph) {
  if (id.empty()) return {.obstacle = "the id is not a plain column of a table"};
  return anchors_in(id, Merging::none, graph);
}

}  // namespace tailrace::query
