#include "lib/engine/routing/route_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>

#include "lib/base/digest.hpp"
#include "lib/base/errors.hpp"
#include "lib/engine/routing/exclusions.hpp"
#include "lib/model/inputs.hpp"

namespace tailrace {

struct RoutePlan::Binder {
  const Route& route;
  const TableFinder& find;
  const std::string& timezone;
  Binding binding;

  std::shared_ptr<const Table> table(const TableName& name, const Origin& origin, std::string_view key) const {
    auto found = find(name);
    if (!found) {
      throw SetupError{fmt::format("{}: there is no table {}", origin.at(key), name.text()),
                       "correct the name, or grant SELECT on it; a view can be a rule's table, or be read in SQL"};
    }
    if (found->derivation && found->derivation->refusal)
      throw SetupError{found->derivation->refusal->cause, found->derivation->refusal->remedy};
    return found;
  }

  const std::string& scope() const { return scope_of(*route.rule, route.table); }

  std::shared_ptr<const Table> expressions(const Shape& shape, const Table& of) const {
    return shape.has_sql() ? table(name_of_expressions(shape, of.name, scope()), shape.origin, {}) : nullptr;
  }

  WatchPlan watch(const WatchedTable& watch, size_t id_columns) const {
    const auto watched = table(resolve(watch.table, route.table), watch.origin, "table");
    if (watched->derivation) {
      throw SetupError{fmt::format("{}: {} is a view", watch.origin.at("table"), watched->name.text()),
                       "watch the tables that it reads"};
    }
    const auto ids = table(name_of_ids(watch, watched->name, scope()), watch.origin, "ids");
    if (ids->columns.size() != id_columns) {
      throw SetupError{fmt::format("{}: the query gives {} columns, and the rule's id has {}", watch.origin.at("ids"),
                                   ids->columns.size(), id_columns),
                       "select the id's columns, in their order"};
    }
    return {&watch, watched, ids};
  }

  template <typename RuleOrEmbed>
  RuleOrEmbed guarded(RuleOrEmbed shape, const Table& table) const {
    if (route.exclusions != nullptr) shape.exclude = route.exclusions->widen(shape, table);
    return shape;
  }

  Link link(const Table& outer, const TableName& name, const JoinColumns& on, const Origin& origin,
            std::string_view key) const {
    Link link{table(resolve(name, route.table), origin, key == "on" ? "table" : key)};
    link.hop.table = link.table->name;
    for (const auto& [outer_name, inner_name] : on) {
      const Column& from = outer.columns[link.outer.emplace_back(find_column(outer, outer_name, origin, key))];
      const Column& to =
          link.table->columns[link.inner.emplace_back(find_column(*link.table, inner_name, origin, key))];
      if (from.type != to.type) {
        throw SetupError{fmt::format("{}: {}.{} is {} and {}.{} is {}", origin.at(key), outer.name.table, from.name,
                                     from.sql_type, name.table, to.name, to.sql_type),
                         "join on columns of like types"};
      }
      link.mixes_collations |= collation_of(from) != collation_of(to);
      link.hop.on.emplace_back(from.name, to.name);
    }
    return link;
  }

  EmbedPlan embed(const Table& outer, const Embed& embed) const {
    std::vector<Link> links;
    if (const auto& through = embed.through) {
      Link& first = links.emplace_back(link(outer, through->table, through->on, embed.origin, "through"));
      if (!through->where.empty()) first.filter.emplace(through->where, *first.table, through->origin);
    }
    links.push_back(link(links.empty() ? outer : *links.back().table, embed.table, embed.on, embed.origin, "on"));
    const Table& inner = *links.back().table;
    if (inner.row_key() == nullptr) {
      throw SetupError{
          fmt::format("{}: {} has no key to tell its rows apart", embed.origin.at("table"), inner.name.text()),
          "give it a primary key, or a unique one on NOT NULL columns"};
    }
    const auto computed = expressions(embed, inner);
    EmbedPlan plan{&embed,
                   std::move(links),
                   computed,
                   {guarded(embed, inner), inner, timezone, binding, computed.get()},
                   inner.places(*inner.row_key())};
    for (const Ordering& ordering : embed.order_by) {
      plan.order.emplace_back(find_column(inner, ordering.column, embed.origin, "order_by"), ordering.descending);
    }
    for (const size_t place : plan.key) plan.order.emplace_back(place, false);
    plan.embeds = embeds(inner, embed);
    return plan;
  }

  std::vector<EmbedPlan> embeds(const Table& outer, const Shape& shape) const {
    std::vector<EmbedPlan> plans;
    plans.reserve(shape.embeds.size());
    for (const Embed& each : shape.embeds) plans.push_back(embed(outer, each));
    return plans;
  }
};

namespace {

Places with_outer_columns(Places places, const std::vector<EmbedPlan>& embeds) {
  for (const EmbedPlan& embed : embeds) places = union_of(std::move(places), embed.links.front().outer);
  return places;
}

boost::json::object properties_with(const ObjectPlan& object, const std::vector<EmbedPlan>& embeds, SinkFlavour flavour,
                                    Sizing sizing) {
  auto all = properties(object, flavour, sizing);
  for (const EmbedPlan& plan : embeds) {
    if (!plan.embed->pluck.empty()) {
      if (auto mapping = plucked_mapping(plan.object, flavour, sizing); !mapping.empty())
        all[plan.embed->field] = std::move(mapping);
      continue;
    }
    auto& field = all[plan.embed->field].emplace_object();
    if (plan.embed->many) field["type"] = "nested";
    field["properties"] = properties_with(plan.object, plan.embeds, flavour, sizing);
  }
  return all;
}

void note_if_unindexed(const Table& table, const Places& places, const std::string& origin,
                       std::vector<UnindexedJoin>& notes) {
  // The indexes behind a query or a view are not known.
  if (table.derivation) return;
  const auto names = names_of(table, places);
  const auto serves = [&](const Key& key) { return std::ranges::count(names, key.parts.front().column) > 0; };
  if (std::ranges::none_of(table.keys, serves)) notes.push_back({origin, table.name, names});
}

// Calls `visit(outer table, embed)` for the embeds at every depth.
void each_embed(const Table& outer, const std::vector<EmbedPlan>& embeds, auto&& visit) {
  for (const EmbedPlan& plan : embeds) {
    visit(outer, plan);
    each_embed(plan.table(), plan.embeds, visit);
  }
}

// Calls `visit(table, places)` for both sides of each of the embed's joins.
void each_join_side(const Table& outer, const EmbedPlan& plan, auto&& visit) {
  const Table* previous = &outer;
  for (const Link& link : plan.links) {
    visit(*previous, link.outer);
    visit(*link.table, link.inner);
    previous = link.table.get();
  }
}

}  // namespace

std::string UnindexedJoin::text() const {
  return fmt::format("{}: the join on {} ({}) has no index, so each change scans that table", origin, table.text(),
                     fmt::join(columns, ", "));
}

Places EmbedPlan::relevant() const {
  Places places = union_of(union_of(object.mapped(), object.filter_columns()), links.back().inner);
  for (const auto& [place, descending] : order) places.push_back(place);
  return with_outer_columns(union_of(std::move(places), own_columns_in(expressions.get(), table())), embeds);
}

RoutePlan::RoutePlan(const Route& route, const TableFinder& find, const std::string& timezone, Binding binding,
                     Related related)
    : RoutePlan{Binder{route, find, timezone, binding}, related} {}

RoutePlan::RoutePlan(const Binder& binder, Related related)
    : route_{binder.route},
      table_{binder.table(route_.table, rule().origin, "table")},
      expressions_{related == Related::bound ? binder.expressions(rule(), *table_) : nullptr},
      document_{binder.guarded(rule(), *table_), *table_, binder.timezone, binder.binding, expressions_.get()},
      embeds_{related == Related::bound ? binder.embeds(*table_, rule()) : std::vector<EmbedPlan>{}},
      key_{table_->row_key() != nullptr ? table_->places(*table_->row_key()) : document_.id_columns()},
      address_columns_{
          union_of(union_of(document_.id_columns(), document_.routing_columns()), document_.member_columns())},
      relevant_{with_outer_columns(
          union_of(union_of(document_.needed_columns(), key_), own_columns_in(expressions(), *table_)), embeds_)},
      anywhere_{rule().family ? rule().family->pattern.anywhere(route_.table) : kAnywhere},
      can_move_{union_of(document_.id_columns(), document_.member_columns()).size() > document_.id_columns().size()} {
  const auto note_derivation = [&](const Table* table) {
    if (table != nullptr && table->derivation) derivations_.push_back(table->derivation.get());
  };
  note_derivation(table_.get());
  note_derivation(expressions());
  each_embed(*table_, embeds_, [&](const Table&, const EmbedPlan& plan) {
    for (const Link& link : plan.links) note_derivation(link.table.get());
    note_derivation(plan.expressions.get());
  });
  if (related == Related::bound) {
    for (const WatchedTable& watch : rule().watches)
      watches_.push_back(binder.watch(watch, document_.id_columns().size()));
    dependencies_ = dependencies_of(*this, binder.find);
  }
  // A plain partial update would merge objects, and so keep the keys and fields that the row no longer has.
  update_opening_ =
      fmt::format(R"({{"scripted_upsert":true,"upsert":{{}},"script":{{"source":"{}","params":{{"own":{},"doc":)",
                  "for (f in params.own) { ctx._source.remove(f) } ctx._source.putAll(params.doc)",
                  boost::json::serialize(boost::json::value_from(document_.field_names())));
}

std::optional<std::string> RoutePlan::scope() const {
  if (derivations_.empty() && watches_.empty()) return std::nullopt;
  return scope_of(rule(), route_.table);
}

boost::json::object RoutePlan::properties(SinkFlavour flavour, Sizing sizing) const {
  return properties_with(document_.object(), embeds_, flavour, sizing);
}

std::vector<UnindexedJoin> RoutePlan::unindexed_joins() const {
  std::vector<UnindexedJoin> notes;
  for (const Dependency& dependency : dependencies_) {
    if (dependency.kind != Dependency::Kind::linked) continue;
    note_if_unindexed(*dependency.table, dependency.inner, dependency.origin, notes);
    const Table* outer = dependency.hops.size() == 1 ? table_.get() : nullptr;
    for (const Dependency& other : dependencies_) {
      if (outer == nullptr && other.table->name == dependency.hops.end()[-2].table) outer = other.table.get();
    }
    Places places;
    for (const auto& [name, inner] : dependency.hops.back().on) {
      if (const auto place = outer != nullptr ? outer->find(name) : std::nullopt) places.push_back(*place);
    }
    if (!places.empty()) note_if_unindexed(*outer, places, dependency.origin, notes);
  }
  return notes;
}

std::vector<std::string> RoutePlan::collations() const {
  std::vector<std::string> all;
  const auto add = [&](const Table& table, const Places& places) {
    for (const size_t place : places) all.push_back(collation_of(table.columns[place]));
  };
  each_embed(*table_, embeds_, [&](const Table& outer, const EmbedPlan& plan) {
    each_join_side(outer, plan, add);
    for (const auto& [place, descending] : plan.order) add(plan.table(), {place});
  });
  return all;
}

std::vector<SetupError> RoutePlan::doubts() const {
  std::vector<SetupError> all = document_.object().doubts();
  each_embed(*table_, embeds_, [&](const Table&, const EmbedPlan& plan) {
    std::ranges::copy(plan.object.doubts(), std::back_inserter(all));
    if (const auto& filter = plan.links.front().filter) std::ranges::copy(filter->doubts(), std::back_inserter(all));
  });
  return all;
}

Address RoutePlan::address_of(Row row, Buffer& scratch) const {
  scratch.clear();
  size_t id_size = 0;
  try {
    document_.write_id(row, scratch);
    id_size = scratch.size();
    document_.write_routing(row, scratch);
  } catch (const BadValue&) {
    if (id_size == 0) {
      std::string cells;
      for (const size_t place : document_.id_columns()) cells.append(row[place].text).push_back(':');
      scratch.clear();
      scratch.append("sha256:" + sha256_hex(document_.id_prefix() + cells));
      id_size = scratch.size();
    }
    scratch.truncate(id_size);
  }
  const size_t routing_end = scratch.size();
  try {
    document_.write_member(row, scratch);
  } catch (const BadValue&) {
    scratch.truncate(routing_end);
    scratch.append(anywhere_);
  }
  return {route_.target, scratch.view().substr(0, id_size), scratch.view(id_size).substr(0, routing_end - id_size),
          scratch.view(routing_end)};
}

void RoutePlan::require_member(Row row, const Address& address) const {
  if (!is_anywhere(address.member)) return;
  Buffer unused;
  document_.write_member(row, unused);
}

void RoutePlan::put_row(Row row, Buffer& scratch, Actions& actions) const {
  const Address address = address_of(row, scratch);
  try {
    if (!document_.matches(row)) return;
    require_member(row, address);
    put(address, actions, [&](Buffer& out) { document_.write_document(row, {}, out); });
  } catch (const BadValue& fault) {
    actions.reject(address, fault.what());
  }
}

}  // namespace tailrace
