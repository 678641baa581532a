#include "protocol/query/structure.hpp"

#include <algorithm>
#include <utility>

#include "protocol/query/anchors.hpp"
#include "protocol/query/binder.hpp"
#include "protocol/query/expression.hpp"
#include "protocol/query/parser.hpp"
#include "protocol/query/sites.hpp"

namespace tailrace::query {
namespace {

// `obstacle` is one that holds for all tables, or empty.
void add_reads(const Graph& graph, std::string_view obstacle, Structure& structure) {
  for (const Source& source : graph.sources) {
    if (source.table == nullptr) continue;
    Read& read = structure.reads.emplace_back(Read{source.table->name, source.mentioned, source.paths});
    if (read.paths.empty()) read.obstacle = obstacle.empty() ? obstacle_of(source) : obstacle;
  }
}

void add_anchor(const Fields& anchor, const Key& id, Structure& structure) {
  Source& source = source_of(anchor);
  Hop hop{source.table->name};
  for (const auto& [number, field] : anchor) {
    hop.on.emplace_back(id.parts[number].column, source.table->columns[field.place].name);
  }
  source.paths = {{hop}};
  if (std::ranges::count(structure.anchors, hop) == 0) structure.anchors.push_back(hop);
}

Structure understand_query(std::string_view sql, const Table& result, Dialect dialect, Catalog& catalog) {
  const Text text{sql, dialect};
  size_t depth = 0;
  const syntax::Query query = parse_query(text, text.all(), depth);
  Structure structure;
  Graph graph{dialect};
  Binder binder{graph, catalog, structure};
  Source& source = binder.bind_query(query);

  const auto primary = std::ranges::find(result.keys, Key::Kind::primary, &Key::kind);
  const Key key = primary == result.keys.end() ? Key{} : *primary;
  const Fields id = id_fields(source, result, key, dialect);
  const Anchors anchors = find_anchors(id, graph);
  for (const Fields& anchor : anchors.found) add_anchor(anchor, key, structure);
  structure.sites = find_sites(id, key, extend_paths(graph), graph);
  add_reads(graph, anchors.obstacle, structure);
  return structure;
}

// The first of its reads is the root's own.
Structure understand_expression(std::string_view sql, const Table& root, Dialect dialect, Catalog& catalog) {
  const Text text{sql, dialect};
  size_t depth = 0;
  syntax::Block block;
  // `a IN (SELECT ...)` links only where it does not matter whether it is false or null.
  const size_t end = text.all().to;
  if (end > 2 && text.is_bracketed({0, end - 2}) && text.is(end - 2, "is") && text.is(end - 1, "true")) {
    scan_condition(text, {0, end - 2}, depth, block.where);
  } else {
    scan_expression(text, text.all(), depth, block.others);
  }
  Structure structure;
  Graph graph{dialect};
  Binder binder{graph, catalog, structure};
  Source& source = binder.bind_expressions(block, root);
  source.paths = {Path{}};
  extend_paths(graph);

  const std::vector<Read> of_views = std::exchange(structure.reads, {});
  add_reads(graph, "", structure);
  structure.reads.insert(structure.reads.end(), of_views.begin(), of_views.end());
  if (block.others.aggregates || !block.others.windows.empty() || !block.where.windows.empty()) {
    structure.reads.push_back({root.name, source.mentioned, {}, "a window or an aggregate spans several rows"});
  }
  return structure;
}

Structure read_expression(std::string_view sql, const Table& root, Dialect dialect, Catalog& catalog) {
  try {
    return understand_expression(sql, root, dialect, catalog);
  } catch (const Unreadable& problem) {
    Structure structure{.reads = {read_of_whole(root, "")}};
    catalog.read_every_name(sql, nullptr, problem.what(), structure);
    // It may hold a window or a variable, which reach the root's other rows without naming it.
    const Read any_row = read_of_whole(root, problem.what());
    if (std::ranges::count(structure.reads, any_row) == 0) structure.reads.push_back(any_row);
    return structure;
  }
}

}  // namespace

Structure read_query(std::string_view sql, const Table& result, Dialect dialect, const Resolver& resolve) {
  Catalog catalog{resolve, dialect};
  try {
    return understand_query(sql, result, dialect, catalog);
  } catch (const Unreadable& problem) {
    Structure structure;
    catalog.read_every_name(sql, nullptr, problem.what(), structure);
    return structure;
  }
}

Structure read_expressions(const std::vector<std::string>& expressions, const Table& root, Dialect dialect,
                           const Resolver& resolve) {
  Catalog catalog{resolve, dialect};
  Structure all{.reads = {{.table = root.name, .paths = {Path{}}}}};
  for (const std::string& sql : expressions) {
    Structure one = read_expression(sql, root, dialect, catalog);
    all.reads[0].columns.merge(one.reads[0].columns);
    std::move(one.reads.begin() + 1, one.reads.end(), std::back_inserter(all.reads));
    all.views.merge(one.views);
    all.hidden.merge(one.hidden);
    all.functions.merge(one.functions);
  }
  return all;
}

}  // namespace tailrace::query
