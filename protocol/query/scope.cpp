#include "protocol/query/scope.hpp"

#include <algorithm>

#include "protocol/query/comparison.hpp"
#include "protocol/query/text.hpp"

namespace tailrace::query {
namespace {

bool is_ascii(std::string_view name) {
  return std::ranges::all_of(name, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

// Whether the select list gives this name to anything but a column of that name.
bool is_alias(const std::string& name, const Scope& scope, Graph& graph) {
  if (scope.items == nullptr || graph.dialect != Dialect::mysql) return false;
  graph.budget.spend_on_steps(scope.items->size());
  return std::ranges::any_of(*scope.items, [&](const syntax::SelectItem& item) {
    return equal_ignoring_case(item.likely_name, name) &&
           !(item.column && !item.column->star && equal_ignoring_case(item.column->parts.back(), name));
  });
}

// A name that is no column may be a whole row, or a column that the server adds by itself.
void mention_rows(const std::string& name, const Scope& innermost, Graph& graph) {
  const bool mysql = graph.dialect == Dialect::mysql;
  const bool is_added = is_among(lower_case(name), mysql ? "_rowid row_start row_end" : "ctid xmin xmax cmin cmax");
  for (const Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
    for (Source* source : scope->sources) {
      if (is_added || (!mysql && source->alias == name)) mention_all(*source);
    }
  }
}

std::optional<Ref> look_up_bare(const std::string& name, const Scope& innermost, Graph& graph) {
  // MySQL also ignores the case of letters beyond ASCII.
  const bool may_be_folded = graph.dialect == Dialect::mysql && !is_ascii(name);
  bool certain = true;
  for (const Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
    graph.budget.spend_on_steps(1 + scope->columns.size() + scope->sources.size());
    std::vector<std::optional<Ref>> found;
    for (const Output& column : scope->columns) {
      if (same_column_name(column.name, name, graph.dialect)) found.push_back(column.ref);
    }
    if ((found.empty() || scope != &innermost) && is_alias(name, *scope, graph)) certain = false;
    for (const auto& ref : found) {
      if (ref) mention(*ref);
    }
    if (!found.empty()) return certain && found.size() == 1 ? found[0] : std::nullopt;
    if (scope->open || may_be_folded) certain = false;
    if (!may_be_folded) continue;
    for (const Output& column : scope->columns) {
      if (column.ref && !is_ascii(column.name)) mention(*column.ref);
    }
  }
  mention_rows(name, innermost, graph);
  return std::nullopt;
}

enum class Match : uint8_t { no, maybe, yes };

// Whether MySQL ignores the case of a table's name depends on a setting.
Match match_qualifier(const Source& source, const std::string& database, const std::string& table, Dialect dialect) {
  if (source.alias == table && (database.empty() || source.database == database)) return Match::yes;
  const bool may_match =
      dialect == Dialect::mysql && equal_ignoring_case(source.alias, table) &&
      (database.empty() || source.database.empty() || equal_ignoring_case(source.database, database));
  return may_match ? Match::maybe : Match::no;
}

// If the source lacks the column, the name may be a function of the whole row, as in PostgreSQL's t.to_json.
std::optional<Ref> look_up_in(Source& source, const syntax::Name& name, Graph& graph) {
  graph.budget.spend_on_steps(source.fields.size());
  std::vector<Ref> found;
  for (size_t place = 0; place < source.fields.size() && !name.star; ++place) {
    if (same_column_name(source.fields[place].name, name.parts.back(), graph.dialect))
      found.push_back({&source, place});
  }
  if (found.size() != 1) {
    mention_all(source);
    return std::nullopt;
  }
  mention(found[0]);
  return found[0];
}

std::optional<Ref> look_up_qualified(const syntax::Name& name, const Scope& innermost, Graph& graph) {
  const size_t length = name.parts.size() - (name.star ? 0 : 1);
  const std::string database = length > 1 ? name.parts[length - 2] : "";
  std::vector<std::optional<Ref>> found;
  bool settled = false;
  for (const Scope* scope = &innermost; scope != nullptr && !settled; scope = scope->outer) {
    graph.budget.spend_on_steps(1 + scope->sources.size());
    for (Source* source : scope->sources) {
      const Match match = match_qualifier(*source, database, name.parts[length - 1], graph.dialect);
      if (match == Match::no) continue;
      found.push_back(look_up_in(*source, name, graph));
      // MySQL goes on to an outer table of the same name if this one lacks the column.
      if (match == Match::yes && (found.back() || name.star)) settled = true;
    }
  }
  if (found.empty()) throw Unreadable{"the SQL is not understood at \"" + name.parts[length - 1] + "\""};
  return found.size() == 1 ? found[0] : std::nullopt;
}

}  // namespace

Scope scope_of(Source& source) {
  Scope scope{.sources = {&source}, .open = source.open};
  for (size_t place = 0; place < source.fields.size(); ++place) {
    scope.columns.push_back({source.fields[place].name, Ref{&source, place}});
  }
  return scope;
}

bool same_column_name(std::string_view one, std::string_view other, Dialect dialect) {
  return dialect == Dialect::mysql ? equal_ignoring_case(one, other) : one == other;
}

// A query's fields need no record, since all that its text mentions counts.
void mention(const Ref& ref) {
  if (ref.source->table != nullptr) ref.source->mentioned.insert(ref.source->table->columns[ref.place].name);
}

void mention_all(Source& source) {
  if (source.mentioned.size() == source.fields.size()) return;
  for (size_t place = 0; place < source.fields.size(); ++place) mention({&source, place});
}

std::optional<Ref> look_up(const syntax::Name& name, const Scope& scope, Graph& graph) {
  const auto ref = name.star || name.parts.size() > 1 ? look_up_qualified(name, scope, graph)
                                                      : look_up_bare(name.parts[0], scope, graph);
  const Column* like = ref ? ref->field().like : nullptr;
  return like != nullptr && (!name.cast_to_text || is_plain_text(*like)) ? ref : std::nullopt;
}

}  // namespace tailrace::query
