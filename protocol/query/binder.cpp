#include "protocol/query/binder.hpp"

#include <algorithm>

#include "protocol/query/groupings.hpp"
#include "protocol/query/joins.hpp"
#include "protocol/query/outputs.hpp"
#include "protocol/query/parser.hpp"

namespace tailrace::query {
namespace {

bool has_lateral(const syntax::From& from) {
  return from.lateral || std::ranges::any_of(from.joins, has_lateral, &syntax::Join::right);
}

}  // namespace

// The CTEs of one WITH.
struct Binder::CteList {
  const syntax::Query* query = nullptr;
  size_t visible = 0;  // Unless they are recursive, each sees only those before it.
  Context context;     // Of the WITH.
  // For each that is being bound, whether it has met itself.
  std::map<size_t, bool> recurs;
};

Source& Binder::bind_query(const syntax::Query& query) { return bind_result(query, {}); }

Source& Binder::bind_expressions(const syntax::Block& written, const Table& root) {
  Block& block = graph_.blocks.emplace_back(Block{.written = &written});
  Source& source = add_table(root, &block);
  source.alias = root.name.table;
  source.database = root.name.database;
  bind_block(block, scope_of(source), {.block = &block});
  return source;
}

Source& Binder::bind_result(const syntax::Query& query, const Context& context) {
  const Level level{depth_};
  Source& result = graph_.add_source(context.block);
  bind_branches(query, context, result);
  list_fields(result, graph_);
  return result;
}

Scope Binder::bind_branches(const syntax::Query& query, Context context, Source& result) {
  graph_.budget.spend_on_objects(1);
  if (query.block) {
    Block& block = graph_.blocks.emplace_back(Block{&*query.block, context.view == nullptr, context.block});
    result.branches.push_back(&block);
    context.block = &block;
    return bind_block(block, bind_from(query.block->from, context.outer, context), context);
  }
  // A query in brackets that is no operand of a set operation has had its level counted.
  std::optional<Level> level;
  if (!query.operands[0].block || query.operands.size() > 1) level.emplace(depth_);
  CteList ctes{&query, query.ctes.size(), context};
  if (!query.ctes.empty()) context.ctes = &ctes;
  result.compares_rows = result.compares_rows || query.compares_rows;
  const size_t first = result.branches.size();
  Scope scope;
  for (const syntax::Query& operand : query.operands) scope = bind_branches(operand, context, result);
  if (query.operands.size() > 1) scope = {.outer = context.outer, .open = true};
  bind_mentions(query.order_and_limit, scope, context);
  for (size_t place = first; place < result.branches.size(); ++place) {
    Block& block = *result.branches[place];
    graph_.budget.spend_on_steps(1);
    add_groupings(block, query.order_and_limit, scope, graph_);
    if (query.limited) block.groupings.push_back({"a LIMIT or an OFFSET spans several ids"});
  }
  return scope;
}

Scope Binder::bind_block(Block& block, Scope from, const Context& context) {
  const syntax::Block& written = *block.written;
  from.outer = context.outer;
  from.items = &written.items;
  bind_condition(written.where, from, from.sources, context);
  bind_mentions(written.others, from, context);
  list_outputs(block, from, graph_);
  add_groupings(block, from, graph_);
  add_groupings(block, written.others, from, graph_);
  return from;
}

void Binder::bind_mentions(const syntax::Expressions& expressions, const Scope& scope, Context context) {
  graph_.budget.spend_on_steps(expressions.functions.size());
  structure_.functions.insert(expressions.functions.begin(), expressions.functions.end());
  for (const syntax::Name& name : expressions.mentions) {
    // PostgreSQL takes t.f for f(t) if t has no such column.
    if (!look_up(name, scope, graph_) && graph_.dialect == Dialect::postgresql && name.parts.size() > 1 && !name.star)
      structure_.functions.insert({"", lower_case(name.parts.back())});
  }
  context.outer = &scope;
  for (const auto& subquery : expressions.subqueries) bind_result(*subquery, context);
}

void Binder::bind_condition(const syntax::Expressions& condition, const Scope& scope,
                            const std::vector<Source*>& filtered, Context context) {
  bind_mentions(condition, scope, context);
  for (const auto& [one_name, other_name] : condition.equalities) {
    const auto one = look_up(one_name, scope, graph_);
    const auto other = look_up(other_name, scope, graph_);
    if (one && other) add_equality(*one, *other, filtered, graph_);
  }
  context.outer = &scope;
  for (const syntax::Membership& membership : condition.memberships) {
    Source& members = bind_result(*membership.query, context);
    if (members.branches[0]->has_unknown_outputs || members.fields.size() != membership.columns.size()) continue;
    for (size_t place = 0; place < members.fields.size(); ++place) {
      const auto& name = membership.columns[place];
      if (const auto ref = name ? look_up(*name, scope, graph_) : std::nullopt)
        add_edge(*ref, {&members, place}, graph_);
    }
  }
}

Scope Binder::bind_from(const syntax::From& from, const Scope* preceding, const Context& context) {
  using Kind = syntax::From::Kind;
  if (from.kind == Kind::joined) return bind_joins(from, preceding, context);
  Source* source = nullptr;
  if (from.kind == Kind::named) {
    source = &bind_name(from, context);
  } else if (from.kind == Kind::derived) {
    Context inner = context;
    if (from.lateral) inner.outer = preceding;
    source = &bind_result(*from.query, inner);
  } else {
    bind_mentions(from.call, {.outer = preceding}, context);
    source = &add_unknown(context.block);
  }
  source->alias = from.alias.empty() ? from.name.table : from.alias;
  if (!from.alias.empty() && graph_.dialect == Dialect::postgresql) source->database.clear();
  source->qualifier = from.qualifier;
  rename_fields(*source, from.column_names, graph_.dialect);
  graph_.budget.spend_on_steps(source->fields.size() * 10);
  return scope_of(*source);
}

Scope Binder::bind_joins(const syntax::From& from, const Scope* preceding, const Context& context) {
  const Level level{depth_};
  // There MySQL lets the left side see the right one.
  if (std::ranges::count(from.joins, syntax::Join::Kind::right, &syntax::Join::kind) > 0 && has_lateral(from)) {
    throw Unreadable{"a lateral table is in a RIGHT JOIN"};
  }
  Scope scope;
  for (const syntax::Join& join : from.joins) {
    scope.outer = preceding;
    const auto filtered = join_scopes(scope, bind_from(join.right, &scope, context), join, graph_);
    scope.outer = context.outer;
    bind_condition(join.on, scope, filtered, context);
  }
  return scope;
}

Source& Binder::bind_name(const syntax::From& from, const Context& context) {
  if (Source* cte = from.name.database.empty() ? bind_cte(from.name.table, context) : nullptr) return *cte;
  const Relation* relation = catalog_.find(from.name, context.view);
  if (relation == nullptr) {
    structure_.hidden.insert(from.name);
    Source& source = add_unknown(context.block);
    source.database = from.name.database;
    return source;
  }
  Source& source = relation->is_view ? bind_view(*relation, context) : add_table(*relation->table, context.block);
  source.database = relation->table->name.database;
  return source;
}

Source* Binder::bind_cte(const std::string& name, const Context& context) {
  for (CteList* list = context.ctes; list != nullptr; list = list->context.ctes) {
    graph_.budget.spend_on_steps(1 + list->visible);
    for (size_t place = 0; place < list->visible; ++place) {
      const syntax::Cte& cte = list->query->ctes[place];
      if (!same_column_name(cte.name, name, graph_.dialect)) continue;
      if (cte.name != name) throw Unreadable{"\"" + name + "\" may be a CTE or a table"};
      if (list->recurs.contains(place)) {
        list->recurs[place] = true;
        return &add_unknown(context.block);
      }
      CteList earlier{list->query, place, list->context};
      const Context inner{list->context.outer, list->query->recursive ? list : &earlier, context.view, context.block};
      list->recurs[place] = false;
      Source& source = bind_result(*cte.query, inner);
      rename_fields(source, cte.column_names, graph_.dialect);
      if (list->recurs.extract(place).mapped()) {
        for (Source::Field& field : source.fields) field.like = nullptr;
        for (Block* branch : source.branches) branch->obstacle = "it is read by recursion";
      }
      return &source;
    }
  }
  return nullptr;
}

Source& Binder::bind_view(const Relation& view, const Context& context) {
  const Table& table = *view.table;
  const auto [entry, is_new] = views_.try_emplace(table.name);
  structure_.views.insert(table.name);
  if (view.definition.empty()) {
    structure_.hidden.insert(table.name);
  } else if (is_new) {
    try {
      const Text text{view.definition, graph_.dialect};
      entry->second = parse_query(text, text.all(), depth_);
    } catch (const Unreadable& problem) {
      const std::string obstacle = "in the view " + table.name.text() + ", " + problem.what();
      catalog_.read_every_name(view.definition, &table, obstacle, structure_);
    }
  }
  Source& source = entry->second ? bind_result(*entry->second, {.view = &table, .block = context.block})
                                 : add_unknown(context.block);
  std::vector<std::string> names(table.columns.size());
  std::ranges::transform(table.columns, names.begin(), &Column::name);
  rename_fields(source, names, graph_.dialect);
  return source;
}

Source& Binder::add_table(const Table& table, Block* block) {
  Source& source = graph_.add_source(block);
  source.table = &table;
  for (const Column& column : table.columns) source.fields.push_back({column.name, &column});
  return source;
}

Source& Binder::add_unknown(Block* block) {
  Source& source = graph_.add_source(block);
  source.open = true;
  return source;
}

}  // namespace tailrace::query
