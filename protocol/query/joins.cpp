#include "protocol/query/joins.hpp"

#include <algorithm>

#include "protocol/query/comparison.hpp"

namespace tailrace::query {
namespace {

using JoinKind = syntax::Join::Kind;

std::vector<std::string> common_names(const Scope& left, const Scope& right, Graph& graph) {
  if (left.open || right.open) throw Unreadable{"the columns of a NATURAL JOIN are not known"};
  graph.budget.spend_on_steps(left.columns.size() * right.columns.size());
  std::vector<std::string> names;
  for (const Output& column : left.columns) {
    const auto is_same = [&](const Output& other) { return same_column_name(column.name, other.name, graph.dialect); };
    if (std::ranges::any_of(right.columns, is_same)) names.push_back(column.name);
  }
  // MySQL does not join by invisible columns, and it is not known which those are.
  if (graph.dialect == Dialect::mysql && (names.size() > 1 || std::ranges::count(names, "my_row_id") > 0)) {
    throw Unreadable{"a NATURAL JOIN may leave out invisible columns"};
  }
  return names;
}

// Gives the end if the column is among the unknown ones.
size_t place_of(const std::string& name, const Scope& scope, Graph& graph) {
  graph.budget.spend_on_steps(scope.columns.size());
  const auto is_same = [&](const Output& column) { return same_column_name(column.name, name, graph.dialect); };
  if (const auto count = std::ranges::count_if(scope.columns, is_same); count > 1 || (count == 0 && !scope.open)) {
    throw Unreadable{"the SQL is not understood at \"" + name + "\""};
  }
  return static_cast<size_t>(std::ranges::find_if(scope.columns, is_same) - scope.columns.begin());
}

Output take_column(const std::string& name, Scope& scope, Graph& graph) {
  const auto place = scope.columns.begin() + static_cast<ptrdiff_t>(place_of(name, scope, graph));
  if (place == scope.columns.end()) return {name};
  Output column = std::move(*place);
  scope.columns.erase(place);
  if (column.ref) mention(*column.ref);
  if (column.ref && column.ref->field().like == nullptr) column.ref.reset();
  return column;
}

// Takes each named column from both sides, and returns the columns that replace them.
std::vector<Output> merge_columns(const std::vector<std::string>& names, Scope& left, Scope& right, JoinKind kind,
                                  std::span<Source* const> filtered, Graph& graph) {
  std::vector<Output> merged;
  for (const std::string& name : names) {
    const Output one = take_column(name, left, graph);
    const Output other = take_column(name, right, graph);
    Output& column = merged.emplace_back(kind == JoinKind::right ? other : one);
    if (one.ref && other.ref) add_equality(*one.ref, *other.ref, filtered, graph);
    // PostgreSQL casts both to one type.
    const bool keeps_type =
        graph.dialect == Dialect::mysql ||
        (one.ref && other.ref && can_link(*one.ref->field().like, *other.ref->field().like, graph.dialect));
    if (kind == JoinKind::full || !keeps_type) column.ref.reset();
  }
  return merged;
}

}  // namespace

void add_edge(const Ref& from, const Ref& to, Graph& graph) {
  const Column* one = from.field().like;
  const Column* other = to.field().like;
  if (one == nullptr || other == nullptr || from.source == to.source) return;
  // A query may take values for one that the comparison tells apart.
  const bool both_stored = from.source->table != nullptr && to.source->table != nullptr;
  if (!(both_stored ? can_link : compare_alike)(*one, *other, graph.dialect)) return;
  graph.budget.spend_on_objects(1);
  graph.edges.push_back({from, to});
}

void add_equality(const Ref& one, const Ref& other, std::span<Source* const> filtered, Graph& graph) {
  graph.budget.spend_on_steps(filtered.size());
  const bool filters_one = std::ranges::count(filtered, one.source) > 0;
  const bool filters_other = std::ranges::count(filtered, other.source) > 0;
  if (filters_one) add_edge(other, one, graph);
  if (filters_other) add_edge(one, other, graph);
  if (filters_one && filters_other) one.source->block->equal.emplace_back(one, other);
}

std::vector<Source*> join_scopes(Scope& left, Scope right, const syntax::Join& join, Graph& graph) {
  graph.budget.spend_on_steps(left.sources.size() + right.sources.size() + right.columns.size());
  std::vector<Source*> filtered;
  if (join.kind == JoinKind::inner || join.kind == JoinKind::right) filtered = left.sources;
  if (join.kind == JoinKind::inner || join.kind == JoinKind::left) {
    filtered.insert(filtered.end(), right.sources.begin(), right.sources.end());
  }
  std::vector<std::string> names = join.natural ? common_names(left, right, graph) : join.using_columns;
  // Under USING, MySQL keeps the order of the first table's columns, and takes the right side of a RIGHT JOIN as first.
  const bool mysql_merges = graph.dialect == Dialect::mysql && (join.natural || !names.empty());
  const bool swapped = mysql_merges && join.kind == JoinKind::right;
  if (mysql_merges) {
    std::ranges::sort(names, {},
                      [&](const std::string& name) { return place_of(name, swapped ? right : left, graph); });
  }
  const std::vector<Output> merged = merge_columns(names, left, right, join.kind, filtered, graph);
  left.columns.insert(swapped ? left.columns.begin() : left.columns.end(), right.columns.begin(), right.columns.end());
  left.columns.insert(left.columns.begin(), merged.begin(), merged.end());
  left.sources.insert(left.sources.end(), right.sources.begin(), right.sources.end());
  left.open = left.open || right.open;
  return filtered;
}

}  // namespace tailrace::query
