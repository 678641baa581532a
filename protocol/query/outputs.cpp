#include "protocol/query/outputs.hpp"

#include <algorithm>

#include "protocol/query/comparison.hpp"

namespace tailrace::query {
namespace {

void add_all(Block& block, const Scope& scope, Graph& graph) {
  graph.budget.spend_on_objects(scope.columns.size());
  block.has_unknown_outputs = block.has_unknown_outputs || scope.open;
  for (const Output& column : scope.columns) {
    if (column.ref) mention(*column.ref);
    const bool is_stored = column.ref && column.ref->field().like != nullptr;
    block.outputs.push_back({column.name, is_stored ? column.ref : std::nullopt});
  }
}

void add_star(Block& block, const syntax::Name& star, const Scope& scope, Graph& graph) {
  block.has_star = true;
  if (star.parts.empty()) return add_all(block, scope, graph);
  graph.budget.spend_on_steps(scope.sources.size());
  if (std::ranges::count(scope.sources, star.parts.back(), &Source::alias) != 1) {
    block.has_unknown_outputs = true;
    return;
  }
  add_all(block, scope_of(**std::ranges::find(scope.sources, star.parts.back(), &Source::alias)), graph);
}

// MySQL's star leaves out invisible columns. It is not known which those are, so the names have to agree too.
bool line_up(const Block& one, const Block& other, size_t place, Dialect dialect) {
  if (one.has_unknown_outputs || other.has_unknown_outputs || one.outputs.size() != other.outputs.size()) return false;
  return dialect != Dialect::mysql || (!one.has_star && !other.has_star) ||
         equal_ignoring_case(one.outputs[place].name, other.outputs[place].name);
}

const Column* common_column(const std::vector<Block*>& branches, size_t place, Dialect dialect) {
  const auto& first = branches[0]->outputs[place].ref;
  if (!first) return nullptr;
  const bool all_alike = std::all_of(branches.begin() + 1, branches.end(), [&](const Block* branch) {
    if (!line_up(*branches[0], *branch, place, dialect)) return false;
    const auto& ref = branch->outputs[place].ref;
    return ref && sort_alike(*first->field().like, *ref->field().like, dialect);
  });
  return all_alike ? first->field().like : nullptr;
}

}  // namespace

void list_outputs(Block& block, const Scope& scope, Graph& graph) {
  graph.budget.spend_on_objects(block.written->items.size());
  for (const syntax::SelectItem& item : block.written->items) {
    if (item.column && item.column->star) {
      add_star(block, *item.column, scope, graph);
      continue;
    }
    const auto ref = item.column ? look_up(*item.column, scope, graph) : std::nullopt;
    block.outputs.push_back({item.name, ref && ref->source->block == &block ? ref : std::nullopt});
  }
}

void list_fields(Source& query, Graph& graph) {
  const Block& first = *query.branches[0];
  query.open = first.has_unknown_outputs;
  for (size_t place = 0; place < first.outputs.size(); ++place) {
    query.fields.push_back({first.outputs[place].name, common_column(query.branches, place, graph.dialect)});
    if (first.outputs[place].name.empty()) query.open = true;
  }
}

void rename_fields(Source& source, const std::vector<std::string>& names, Dialect dialect) {
  if (names.empty()) return;
  // Only PostgreSQL takes a list that is too short.
  const bool fits =
      dialect == Dialect::mysql ? names.size() == source.fields.size() : names.size() <= source.fields.size();
  const bool places_known = source.branches.empty() ? !source.open : !source.branches[0]->has_unknown_outputs;
  if (fits && places_known) {
    for (size_t place = 0; place < names.size(); ++place) source.fields[place].name = names[place];
    source.open = std::ranges::count(source.fields, "", &Source::Field::name) > 0;
    return;
  }
  if (source.table != nullptr) throw Unreadable{"a list of column names does not fit its table"};
  source.fields.clear();
  for (const std::string& name : names) source.fields.push_back({name});
  source.open = dialect != Dialect::mysql;
}

}  // namespace tailrace::query
