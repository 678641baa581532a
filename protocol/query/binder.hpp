// Resolves the names in a query, which gives its graph.
#pragma once

#include "protocol/query/catalog.hpp"
#include "protocol/query/scope.hpp"

namespace tailrace::query {

// It adds the views, the functions and the reads of views that are not understood to the structure. The graph refers to
// the syntax, the catalog and the binder, which must outlive its use. All of it throws Unreadable.
class Binder {
 public:
  Binder(Graph& graph, Catalog& catalog, Structure& structure)
      : graph_{graph}, catalog_{catalog}, structure_{structure} {}

  // Returns the query's result.
  Source& bind_query(const syntax::Query& query);
  // The block has no FROM of its own. Returns the use of `root` that stands in for it.
  Source& bind_expressions(const syntax::Block& block, const Table& root);

 private:
  struct CteList;
  // Where in the query something stands.
  struct Context {
    const Scope* outer = nullptr;
    CteList* ctes = nullptr;
    const Table* view = nullptr;
    Block* block = nullptr;
  };

  Source& bind_result(const syntax::Query& query, const Context& context);
  // Adds the branches to `result`. Returns the scope of an ORDER BY that follows the query.
  Scope bind_branches(const syntax::Query& query, Context context, Source& result);
  Scope bind_block(Block& block, Scope from, const Context& context);
  void bind_mentions(const syntax::Expressions& expressions, const Scope& scope, Context context);
  void bind_condition(const syntax::Expressions& condition, const Scope& scope, const std::vector<Source*>& filtered,
                      Context context);
  // `preceding` has what a lateral item sees.
  Scope bind_from(const syntax::From& from, const Scope* preceding, const Context& context);
  Scope bind_joins(const syntax::From& from, const Scope* preceding, const Context& context);
  Source& bind_name(const syntax::From& from, const Context& context);
  Source* bind_cte(const std::string& name, const Context& context);
  Source& bind_view(const Relation& view, const Context& context);
  Source& add_table(const Table& table, Block* block);
  Source& add_unknown(Block* block);

  Graph& graph_;
  Catalog& catalog_;
  Structure& structure_;
  std::map<TableName, std::optional<syntax::Query>> views_;  // Nothing for one that is hidden or not understood.
  size_t depth_ = 0;
};

}  // namespace tailrace::query
