#include <fmt/core.h>

#include <algorithm>

#include "lib/engine/routing/router.hpp"

namespace tailrace {
namespace {

bool known(Row row, const Places& places) {
  return std::ranges::all_of(places, [&](size_t place) { return row[place].known(); });
}

// Returns nothing if the row lacks a value that the filter needs, or has a bad one.
std::optional<bool> passes_filter(const RoutePlan& plan, Row row) try {
  if (!known(row, plan.document().object().filter_columns())) return std::nullopt;
  return plan.document().matches(row);
} catch (const BadValue&) {
  return std::nullopt;
}

std::string too_thin(const Table& table) {
  return fmt::format("a row image of {} lacks the columns that tell which document it changes", table.name.text());
}

void reconcile(const Route& route, bool rows, bool sweep, std::string reason, Batch& batch) {
  batch.followups.add(
      reconcile_job(route.target->name, rows ? std::optional{route.table} : std::nullopt, sweep, std::move(reason)));
}

// Marks as dirty the root rows that join to `row` through `hops`. Returns false if `row` lacks a value in `places`.
bool look_up(const Route& route, const std::vector<Hop>& hops, const Table& table, const Places& places, Row row,
             Batch& batch) {
  auto values = tuple_of(row, places);
  if (!values || places.empty()) return false;
  batch.followups.dirty.lookups[{route.target->name, route.table, hops, names_of(table, places)}].insert(
      std::move(*values));
  return true;
}

// Whether the dependency's last hop is this foreign key, from the parent to the child.
bool joins_by(const Dependency& dependency, const TableName& root, const ForeignKey& key) {
  const auto& hops = dependency.hops;
  if (dependency.kind != Dependency::Kind::linked || (hops.size() > 1 ? hops.end()[-2].table : root) != key.parent)
    return false;
  JoinColumns pairs;
  for (size_t part = 0; part < key.columns.size(); ++part)
    pairs.emplace_back(key.parent_columns.at(part), key.columns[part]);
  return std::ranges::is_permutation(pairs, hops.back().on, [](const auto& a, const auto& b) {
    return equal_ignoring_case(a.first, b.first) && equal_ignoring_case(a.second, b.second);
  });
}

}  // namespace

void TableRouter::route(const RowChange& change, Batch& batch) {
  // Deletes go first, because a row may leave one rule and enter another under the same id.
  for (Root& root : roots_) {
    root.affected = change.touches(root.plan->relevant());
    if (root.affected && !change.before.empty()) delete_old(root, change, batch);
  }
  for (const Root& root : roots_) {
    if (!change.after.empty() && (root.affected || (!cascading_.empty() && change.touches(cascading_)))) {
      write(root, change, batch);
    }
  }
  for (const Edge& edge : edges_) mark(edge, change, {}, batch);
  for (const Route& route : unbound_) {
    reconcile(route, true, true,
              fmt::format("rows of {} were logged in a form that the rule does not fit", table_->name.text()), batch);
  }
}

// Deletes the old row's document, unless the new row makes a document at the same address.
void TableRouter::delete_old(const Root& root, const RowChange& change, Batch& batch) {
  const RoutePlan& plan = *root.plan;
  const bool update = change.is_update();
  if (update ? !change.touches(plan.address_columns()) && !change.touches(plan.document().object().filter_columns())
             : plan.rule().ignore_deletes) {
    return;
  }
  const auto passed = passes_filter(plan, change.before);
  if (passed == false) return;
  if (!known(change.before, plan.address_columns())) return recheck(plan, change.before, batch);

  const Address old = plan.address_of(change.before, old_address_);
  bool certain = !root.shares_ids && !batch.undecided;
  if (update) {
    certain = certain && passed.has_value() && known(change.after, plan.address_columns());
    if (known(change.after, plan.address_columns())) {
      const Address fresh = plan.address_of(change.after, new_address_);
      if (fresh.id == old.id && fresh.routing == old.routing && fresh.member == old.member) {
        const auto passes = passes_filter(plan, change.after);
        if (passes == true) return;
        certain = certain && passes.has_value();
      }
    }
  }
  if (certain) return batch.actions.erase(old);
  recheck(plan, change.before, batch);
}

void TableRouter::write(const Root& root, const RowChange& change, Batch& batch) {
  const RoutePlan& plan = *root.plan;
  const auto passes = passes_filter(plan, change.after);
  if (passes == false) return;
  if (passes && !batch.undecided && plan.is_self_contained() && known(change.after, plan.document().needed_columns())) {
    if (!root.affected) return;
    batch.lacks_old_values |= change.is_update() && !known(change.before, plan.document().needed_columns());
    return plan.put_row(change.after, new_address_, batch.actions);
  }
  if (!look_up(plan.route(), {}, *table_, plan.key(), change.after, batch) &&
      !look_up(plan.route(), {}, *table_, plan.document().id_columns(), change.after, batch)) {
    reconcile(plan.route(), true, false, too_thin(*table_), batch);
  }
  // Recheck the old id too. If the new parent is deleted before the row is read, the document still names the old
  // parent, and no cascade job would find it.
  if (change.is_update() && change.touches(cascading_)) recheck(plan, change.before, batch);
}

void TableRouter::recheck(const RoutePlan& plan, Row row, Batch& batch) {
  const bool has_address = known(row, plan.address_columns());
  if (!has_address && !(plan.rule().family && known(row, plan.document().id_columns())))
    return reconcile(plan.route(), false, true, too_thin(*table_), batch);
  DocumentRef ref = plan.address_of(row, old_address_).ref();
  if (!has_address) ref = {ref.id, "", plan.anywhere()};
  batch.followups.dirty.rechecks[plan.route().target->name].insert(std::move(ref));
}

// Marks as dirty the documents that the old row reached, and those that the new one reaches.
void TableRouter::mark(const Edge& edge, const RowChange& change, const Places& other_key, Batch& batch) const {
  if (!change.touches(edge.dependency->relevant)) return;
  const auto kind = edge.dependency->kind;
  if (kind == Dependency::Kind::linked && mark_linked(edge, change, other_key, batch)) return;
  if (kind == Dependency::Kind::watched && mark_watched(edge, change.before, batch) &&
      mark_watched(edge, change.after, batch))
    return;
  const Route& route = edge.plan->route();
  reconcile(route, true, may_lose_documents(route, edge.plan->table()),
            fmt::format("rows of {} changed, and {} does not tell which documents held them", table_->name.text(),
                        kind == Dependency::Kind::unlinked ? "the SQL" : "the log"),
            batch);
}

// This and the next function return false if a row lacks the values that they need.
bool TableRouter::mark_linked(const Edge& edge, const RowChange& change, const Places& other_key, Batch& batch) const {
  const Route& route = edge.plan->route();
  const Dependency& dependency = *edge.dependency;
  const auto by_outer_columns = [&](Row row) {
    if (!known(row, dependency.inner)) return false;
    if (auto values = tuple_of(row, dependency.inner)) {
      Lookup lookup{route.target->name, route.table, dependency.hops};
      // If both sides have the same collation, the last hop can be dropped, which lets more changes share a query.
      if (!dependency.mixes_collations) {
        for (const auto& [outer, inner] : dependency.hops.back().on) lookup.columns.push_back(outer);
        lookup.hops.pop_back();
      }
      batch.followups.dirty.lookups[lookup].insert(std::move(*values));
    }
    return true;
  };
  const auto by_own_columns = [&](const Places& places) {
    return look_up(route, dependency.hops, *table_, places, change.after, batch);
  };
  const Key* key = table_->row_key();
  if (!change.before.empty() && change.touches(dependency.inner) && !by_outer_columns(change.before)) return false;
  return change.after.empty() || by_outer_columns(change.after) ||
         (key != nullptr && by_own_columns(table_->places(*key))) || by_own_columns(other_key);
}

bool TableRouter::mark_watched(const Edge& edge, Row row, Batch& batch) const {
  if (row.empty()) return true;
  Places places = edge.dependency->inner;
  if (!known(row, places)) return false;
  std::erase_if(places, [&](size_t place) { return !row[place].has_value(); });
  const Route& route = edge.plan->route();
  batch.followups.dirty.lookups[{route.target->name, route.table, edge.dependency->hops, names_of(*table_, places)}]
      .insert(tuple_of(row, places).value_or(Tuple{}));
  return true;
}

// `change` stands for all rows that the foreign key reached, and knows only that key's columns, if any.
void TableRouter::take_cascade(const RowChange& change, const Dependant& by, const std::string& reason,
                               Batch& batch) const {
  for (const Root& root : roots_) {
    const RoutePlan& plan = *root.plan;
    if (!change.touches(plan.relevant()) || (change.after.empty() && plan.rule().ignore_deletes)) continue;
    auto old_values = tuple_of(change.before, by.theirs);
    if (!old_values) {
      reconcile(plan.route(), change.is_update(), true, reason, batch);
      continue;
    }
    batch.followups.add({.kind = Job::Kind::cascade,
                         .target = plan.route().target->name,
                         .reason = reason,
                         .tables = change.is_update() ? std::vector{table_->name} : std::vector<TableName>{},
                         .lookup = {plan.route().target->name, table_->name, {}, names_of(*table_, by.theirs)},
                         .values = {std::move(*old_values)}});
    // The job finds only existing documents. Rows that gain a document or a new id are looked up by their new values.
    const bool may_appear = change.is_update() && (change.touches(plan.address_columns()) ||
                                                   change.touches(plan.document().object().filter_columns()) ||
                                                   !plan.rule().where_sql.empty());
    if (may_appear && !look_up(plan.route(), {}, *table_, by.theirs, change.after, batch)) {
      reconcile(plan.route(), true, false, reason, batch);
    }
  }
  for (const Edge& edge : edges_) {
    // The change of the parent has already marked the same documents.
    if (!joins_by(*edge.dependency, edge.plan->table().name, *by.key)) mark(edge, change, by.theirs, batch);
  }
  for (const Route& route : unbound_) reconcile(route, true, true, reason, batch);
}

}  // namespace tailrace
