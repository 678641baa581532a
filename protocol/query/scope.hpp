// Finds the column that a name stands for.
#pragma once

#include "protocol/query/graph.hpp"

namespace tailrace::query {

// What a FROM clause, or a part of one, makes visible.
struct Scope {
  const Scope* outer = nullptr;
  std::vector<Source*> sources;
  std::vector<Output> columns;  // Those that need no qualifier, in the order of a star.
  bool open = false;            // There may be further columns.
  // MySQL lets a subquery use the aliases of an outer select list.
  const std::vector<syntax::SelectItem>* items = nullptr;
};

Scope scope_of(Source& source);
bool same_column_name(std::string_view one, std::string_view other, Dialect dialect);

void mention(const Ref& ref);
void mention_all(Source& source);

// Mentions each column that the name may stand for, and returns it if it is certain and comes from a stored column.
// Throws Unreadable if a qualifier stands for nothing.
std::optional<Ref> look_up(const syntax::Name& name, const Scope& scope, Graph& graph);

}  // namespace tailrace::query
