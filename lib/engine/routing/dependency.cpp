#include "lib/engine/routing/dependency.hpp"

#include "lib/engine/routing/route_plan.hpp"
#include "lib/source/derived_tables.hpp"

namespace tailrace {
namespace {

using Kind = Dependency::Kind;

// SQL is read against today's tables. An older definition may lack a column, and the DDL that adds it then reconciles.
Places places_present(const Table& table, const auto& names) {
  Places places;
  for (const std::string& name : names) {
    if (const auto place = table.find(name)) places.push_back(*place);
  }
  return places;
}

bool is_same_hop(const Hop& a, const Hop& b) { return a.table == b.table && std::ranges::is_permutation(a.on, b.on); }

class GraphBuilder {
 public:
  GraphBuilder(const RoutePlan& plan, const TableFinder& find) : plan_{plan}, find_{find} {}

  std::vector<Dependency> build() && {
    const Rule& rule = plan_.rule();
    if (const auto& derivation = plan_.table().derivation) {
      add_reads(*derivation, plan_.table(), {}, line_of_rows(rule),
                plan_.is_keyed_by_id() ? "" : "an earlier rule gives the view another id");
    }
    add_shape(rule, plan_.table(), plan_.expressions(), plan_.embeds(), {});
    for (const WatchPlan& watch : plan_.watches()) add_watch(watch);
    return std::move(all_);
  }

 private:
  void add_shape(const Shape& shape, const Table& table, const Table* expressions, const std::vector<EmbedPlan>& embeds,
                 const std::vector<Hop>& hops) {
    if (expressions != nullptr) add_reads(*expressions->derivation, table, hops, shape.origin.at(), "");
    for (const EmbedPlan& embed : embeds) add_embed(embed, hops);
  }

  void add_embed(const EmbedPlan& embed, std::vector<Hop> hops) {
    const std::string origin = embed.embed->origin.at("on");
    for (const Link& link : embed.links) {
      hops.push_back(link.hop);
      if (link.table->derivation) {
        add_reads(*link.table->derivation, *link.table, hops, origin, "it is read by an embedded view");
        continue;
      }
      const bool is_last = &link == &embed.links.back();
      Places relevant = is_last ? embed.relevant() : union_of(link.inner, embed.links.back().outer);
      if (link.filter) relevant = union_of(std::move(relevant), link.filter->columns());
      Places inner = link.inner;
      // Equal lookups are made once, so a join that an earlier embed has too takes that one's order of columns.
      const auto is_twin = [&](const Dependency& other) { return std::ranges::equal(other.hops, hops, is_same_hop); };
      if (const auto twin = std::ranges::find_if(all_, is_twin); twin != all_.end()) {
        hops = twin->hops;
        inner = twin->inner;
      }
      all_.push_back(
          {Kind::linked, link.table, std::move(relevant), std::move(inner), hops, link.mixes_collations, origin});
    }
    add_shape(*embed.embed, embed.table(), embed.expressions.get(), embed.embeds, hops);
  }

  // The derivation's paths start at `start`, which `hops` lead to. With an `obstacle`, they are of no use.
  void add_reads(const Derivation& derivation, const Table& start, const std::vector<Hop>& hops,
                 const std::string& origin, const std::string& obstacle) {
    for (const query::Read& read : derivation.structure.reads) {
      const auto table = find_(read.table);
      if (!table || table->derivation) continue;
      const Dependency unlinked{.kind = Kind::unlinked,
                                .table = table,
                                .relevant = union_of(places_present(*table, read.columns), {}),
                                .origin = origin,
                                .obstacle = obstacle.empty() ? read.obstacle : obstacle};
      if (read.paths.empty() || !obstacle.empty()) {
        all_.push_back(unlinked);
        continue;
      }
      for (const query::Path& path : read.paths) {
        if (!path.empty()) all_.push_back(along(unlinked, start, hops, path, &derivation == start.derivation.get()));
      }
    }
  }

  Dependency along(Dependency dependency, const Table& start, const std::vector<Hop>& hops, const query::Path& path,
                   bool starts_at_anchor) const {
    const Table* outer = path.size() == 1 ? &start : find_(path.end()[-2].table).get();
    for (const auto& [outer_name, inner_name] : path.back().on) {
      const auto inner = dependency.table->find(inner_name);
      if (!inner) return dependency;
      dependency.inner.push_back(*inner);
      // An anchor compares its values as the result does.
      if (starts_at_anchor && path.size() == 1) continue;
      const auto place = outer != nullptr ? outer->find(outer_name) : std::nullopt;
      dependency.mixes_collations |=
          !place || collation_of(outer->columns[*place]) != collation_of(dependency.table->columns[*inner]);
    }
    dependency.kind = Kind::linked;
    dependency.relevant = union_of(dependency.relevant, dependency.inner);
    dependency.hops = hops;
    dependency.hops.insert(dependency.hops.end(), path.begin(), path.end());
    return dependency;
  }

  // A watch takes over the unlinked uses of its table. All watches on one table make one dependency.
  void add_watch(const WatchPlan& watch) {
    Dependency watched{.kind = Kind::watched,
                       .table = watch.table,
                       // A stored function may read any column.
                       .relevant = first_places(watch.table->columns.size()),
                       .inner = places_present(*watch.table, watch.ids->derivation->structure.reads.at(0).columns),
                       .hops = {{watch.table->name}},
                       .origin = watch.watch->origin.at()};

    std::erase_if(all_, [&](const Dependency& other) {
      if (other.table->name != watch.table->name) return false;
      if (other.kind == Kind::watched) watched.inner = union_of(watched.inner, other.inner);
      return other.kind == Kind::watched || (other.kind == Kind::unlinked && plan_.is_keyed_by_id());
    });
    all_.push_back(std::move(watched));
  }

  const RoutePlan& plan_;
  const TableFinder& find_;
  std::vector<Dependency> all_;
};

}  // namespace

std::vector<Dependency> dependencies_of(const RoutePlan& plan, const TableFinder& find) {
  return GraphBuilder{plan, find}.build();
}

Places own_columns_in(const Table* expressions, const Table& table) {
  Places places;
  if (expressions == nullptr) return places;
  for (const query::Read& read : expressions->derivation->structure.reads) {
    if (std::ranges::any_of(read.paths, &query::Path::empty))
      places = union_of(std::move(places), places_present(table, read.columns));
  }
  return places;
}

}  // namespace tailrace
