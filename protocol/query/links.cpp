#include "protocol/query/links.hpp"

#include <algorithm>

namespace tailrace::query {
namespace {

std::vector<Link> all_links(Graph& graph) {
  std::map<std::pair<size_t, size_t>, std::pair<Fields, Fields>> by_sources;
  for (const Edge& edge : graph.edges) {
    auto& [from, to] = by_sources[{edge.from.source->number, edge.to.source->number}];
    from.emplace(from.size(), edge.from);
    to.emplace(to.size(), edge.to);
  }
  std::vector<Link> links;
  for (const auto& [numbers, ends] : by_sources) {
    const Descent descent = descend(ends.second, graph.budget);
    for (const Descent::End& end : descent.ends) {
      Fields from;
      for (const auto& [number, field] : end.fields) from[number] = ends.first.at(number);
      Link& link = links.emplace_back(Link{origins_of(from, graph.budget), end.fields});
      link.by_key = is_key(link.to) || std::ranges::all_of(link.from, is_key);
      for (size_t step = end.above; step != Descent::kTop; step = descent.steps[step].above) {
        graph.budget.spend_on_objects(descent.steps[step].fields.size());
        link.steps.push_back(descent.steps[step]);
      }
    }
  }
  return links;
}

// The hops of the longest path that the link would give. Nothing if it gives none now, or would pass a limit.
std::optional<size_t> hops_through(const Link& link) {
  if (!source_of(link.to).paths.empty()) return std::nullopt;
  size_t paths = 0;
  size_t hops = 0;
  for (const Fields& from : link.from) {
    const auto& earlier = source_of(from).paths;
    paths += earlier.size();
    if (earlier.empty() || paths > kMaxPaths) return std::nullopt;
    for (const Path& path : earlier) hops = std::max(hops, path.size() + 1);
  }
  return hops <= kMaxHops ? std::optional{hops} : std::nullopt;
}

const std::string& stored_name(const Ref& field) { return field.source->table->columns[field.place].name; }

void take_link(const Link& link, Budget& budget) {
  Source& target = source_of(link.to);
  for (const Fields& from : link.from) {
    Hop hop{target.table->name};
    for (const auto& [number, field] : from) {
      std::pair columns{stored_name(field), stored_name(link.to.at(number))};
      budget.spend_on_steps(hop.on.size());
      if (std::ranges::count(hop.on, columns) == 0) hop.on.push_back(std::move(columns));
    }
    for (Path path : source_of(from).paths) {
      path.push_back(hop);
      for (const Hop& each : path) budget.spend_on_steps(10 * each.on.size());
      if (std::ranges::count(target.paths, path) == 0) target.paths.push_back(std::move(path));
    }
  }
}

}  // namespace

std::vector<Link> extend_paths(Graph& graph) {
  const std::vector<Link> links = all_links(graph);
  std::vector<Link> taken;
  for (;;) {
    graph.budget.spend_on_steps(links.size());
    const Link* best = nullptr;
    std::pair<bool, size_t> lowest_cost;
    for (const Link& link : links) {
      const auto hops = hops_through(link);
      // A link by a key reaches few rows, unlike one by a column such as a tenant. So it wins even if it is longer.
      const std::pair cost{!link.by_key, hops.value_or(0)};
      if (!hops || (best != nullptr && cost >= lowest_cost)) continue;
      best = &link;
      lowest_cost = cost;
    }
    if (best == nullptr) return taken;
    take_link(*best, graph.budget);
    taken.push_back(*best);
  }
}

std::string obstacle_of(const Source& table) {
  for (const Block* block = table.block; block != nullptr; block = block->parent) {
    if (!block->obstacle.empty()) return std::string{block->obstacle};
  }
  return "no equality links it to the id";
}

}  // namespace tailrace::query
