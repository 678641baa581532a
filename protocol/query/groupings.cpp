#include "protocol/query/groupings.hpp"

#include <algorithm>

#include "protocol/query/comparison.hpp"

namespace tailrace::query {
namespace {

// A bare name may be a column or an alias, and the servers differ in which wins. So all that it may be must agree.
std::optional<Ref> column_of(const syntax::Term& term, const Block& block, const Scope& scope, Graph& graph) {
  if (!term.name) {
    const bool places_known = !block.has_unknown_outputs && (!block.has_star || graph.dialect != Dialect::mysql);
    if (!places_known || term.ordinal == 0 || term.ordinal > block.outputs.size()) return std::nullopt;
    return block.outputs[term.ordinal - 1].ref;
  }
  const auto column = look_up(*term.name, scope, graph);
  if (term.name->parts.size() > 1 || term.name->cast_to_text) return column;
  graph.budget.spend_on_steps(block.written->items.size() + block.outputs.size() + scope.columns.size());
  const auto is_named = [&](const std::string& name) {
    return same_column_name(name, term.name->parts[0], graph.dialect);
  };
  for (const syntax::SelectItem& item : block.written->items) {
    if (item.name.empty() && is_named(item.likely_name)) return std::nullopt;
  }
  std::vector<std::optional<Ref>> meanings;
  for (const Output& output : block.outputs) {
    if (is_named(output.name)) meanings.push_back(output.ref);
  }
  // MySQL settles a name that several tables have by the select list.
  const auto columns = std::ranges::count_if(scope.columns, is_named, &Output::name);
  if (columns == 1 || meanings.empty() || (columns == 0 && scope.open)) meanings.push_back(column);
  return std::ranges::count(meanings, meanings[0]) == std::ssize(meanings) ? meanings[0] : std::nullopt;
}

// A table's key keeps rows apart, and so do all its other columns then.
std::set<Ref> columns_of(const std::vector<syntax::Term>& terms, const Block& block, const Scope& scope, Graph& graph) {
  std::set<Ref> columns;
  std::map<Source*, std::vector<size_t>> places;
  for (const syntax::Term& term : terms) {
    const auto ref = column_of(term, block, scope, graph);
    if (ref && columns.insert(*ref).second) places[ref->source].push_back(ref->place);
  }
  for (const auto& [source, grouped] : places) {
    if (source->table == nullptr || !covers_key(*source->table, grouped)) continue;
    for (size_t place = 0; place < source->fields.size(); ++place) columns.insert({source, place});
  }
  graph.budget.spend_on_objects(1 + columns.size());
  return columns;
}

const std::vector<syntax::Term>& partition_of(const syntax::Window& window, const Block& block, Graph& graph) {
  const auto& named = block.written->named_windows;
  const syntax::Window* current = &window;
  for (size_t step = 0; step < named.size() && !current->base.empty(); ++step) {
    graph.budget.spend_on_steps(named.size());
    const auto base = std::ranges::find_if(
        named, [&](const auto& each) { return same_column_name(each.first, current->base, graph.dialect); });
    if (base == named.end()) break;
    current = &base->second;
  }
  return current->partition;
}

}  // namespace

void add_groupings(Block& block, const Scope& scope, Graph& graph) {
  const syntax::Block& written = *block.written;
  block.distinct = written.distinct;
  if (written.grouping_sets) {
    block.groupings.push_back({"a ROLLUP or a grouping set spans several ids"});
  } else if (!written.group_by.empty()) {
    block.groupings.push_back({"a group may span several ids", columns_of(written.group_by, block, scope, graph)});
  }
  if (!written.distinct_on.empty()) {
    block.groupings.push_back(
        {"DISTINCT ON may span several ids", columns_of(written.distinct_on, block, scope, graph)});
  }
}

void add_groupings(Block& block, const syntax::Expressions& expressions, const Scope& scope, Graph& graph) {
  if (expressions.aggregates && block.written->group_by.empty()) {
    block.groupings.push_back({"an aggregate with no GROUP BY spans several ids"});
  }
  for (const syntax::Window& window : expressions.windows) {
    block.groupings.push_back(
        {"a window may span several ids", columns_of(partition_of(window, block, graph), block, scope, graph)});
  }
}

bool splits_by(Block& block, size_t output, Budget& budget) {
  budget.spend_on_steps(1 + block.groupings.size());
  const Ref ref = block.outputs[output].ref.value();
  const auto spanning =
      std::ranges::find_if(block.groupings, [&](const Block::Grouping& each) { return !each.columns.contains(ref); });
  if (spanning != block.groupings.end()) block.obstacle = spanning->obstacle;
  return spanning == block.groupings.end();
}

}  // namespace tailrace::query
