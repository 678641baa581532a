#include "protocol/query/sites.hpp"

#include <algorithm>

#include "protocol/query/comparison.hpp"
#include "protocol/query/scope.hpp"

namespace tailrace::query {
namespace {

using Operands = std::vector<std::pair<std::string, Ref>>;

// Nothing if the field cannot be named.
std::optional<std::string> sql_of(const Ref& field, Graph& graph) {
  const Source& source = *field.source;
  const std::string& name = field.field().name;
  graph.budget.spend_on_steps(source.fields.size());
  const auto is_same = [&](const Source::Field& each) { return same_column_name(each.name, name, graph.dialect); };
  if (source.qualifier.empty() || std::ranges::count_if(source.fields, is_same) > 1) return std::nullopt;
  const char quote = graph.dialect == Dialect::mysql ? '`' : '"';
  std::string sql = source.qualifier + '.' + quote;
  for (const char c : name) sql.append(c == quote ? 2 : 1, c);
  return sql + quote;
}

std::optional<Site> site_in(const Block& block, const Operands& operands, const Path& path, Graph& graph) {
  const auto& place = block.written->where_place;
  if (!block.in_own_text || !place) return std::nullopt;
  const bool has_where = place->end > place->begin;
  Site site{place->begin, place->end, has_where ? "(" : "", has_where ? ") AND (" : " WHERE (", ")", {}, path};
  for (const auto& [column, field] : operands) {
    auto sql = sql_of(field, graph);
    if (!sql) return std::nullopt;
    site.operands.emplace_back(column, std::move(*sql));
  }
  return site;
}

// If the link starts at the id columns of an anchor, the condition needs no subquery.
std::optional<Operands> operands_for_id(const Fields& from, const Descent::Step& step, Dialect dialect) {
  const Source& source = source_of(from);
  if (source.paths[0].size() != 1) return std::nullopt;
  Operands operands;
  for (const auto& [id_column, column] : source.paths[0][0].on) {
    const size_t place = source.table->find(column).value();
    const auto found = std::ranges::find(from, place, [](const auto& each) { return each.second.place; });
    if (found == from.end()) return std::nullopt;
    const Ref& field = step.fields.at(found->first);
    if (!sort_alike(*found->second.field().like, *field.field().like, dialect)) return std::nullopt;
    operands.emplace_back(id_column, field);
  }
  return operands;
}

std::optional<Site> site_of_link(const Link& link, const Descent::Step& step, Graph& graph) {
  const Fields& from = link.from[0];
  const Source& source = source_of(from);
  if (link.from.size() != 1 || source.paths.size() != 1) return std::nullopt;
  if (const auto operands = operands_for_id(from, step, graph.dialect))
    return site_in(*step.block, *operands, {}, graph);
  Operands operands;
  for (const auto& [number, field] : from) {
    operands.emplace_back(source.table->columns[field.place].name, step.fields.at(number));
  }
  return site_in(*step.block, operands, source.paths[0], graph);
}

}  // namespace

std::vector<Site> find_sites(const Fields& id, const Key& key, const std::vector<Link>& links, Graph& graph) {
  // The text of a CTE serves all its uses, which need different rows.
  std::map<const syntax::Block*, size_t> uses;
  for (const Block& block : graph.blocks) ++uses[block.written];
  std::map<size_t, Site> by_begin;
  const auto add = [&](const Block& block, std::optional<Site> site) {
    if (site && uses[block.written] == 1) by_begin.try_emplace(site->begin, *site);
  };
  for (const Descent::Step& step : id.empty() ? std::vector<Descent::Step>{} : descend(id, graph.budget).steps) {
    Operands operands;
    for (const auto& [number, field] : step.fields) operands.emplace_back(key.parts[number].column, field);
    if (operands.size() == id.size()) add(*step.block, site_in(*step.block, operands, {}, graph));
  }
  for (const Link& link : links) {
    for (const Descent::Step& step : link.steps) add(*step.block, site_of_link(link, step, graph));
  }
  std::vector<Site> sites;
  sites.reserve(by_begin.size());
  for (auto& [begin, site] : by_begin) sites.push_back(std::move(site));
  return sites;
}

}  // namespace tailrace::query
