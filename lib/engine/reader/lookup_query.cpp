#include "lib/engine/reader/lookup_query.hpp"

#include <fmt/format.h>

#include "lib/engine/reader/anchors.hpp"
#include "lib/engine/reader/row_page.hpp"
#include "lib/source/derived_tables.hpp"

namespace tailrace {
namespace {

const std::string kOrderOfValues = "values";

Places places_named(const Table& table, const std::vector<std::string>& names) {
  Places places;
  for (const std::string& name : names) {
    const auto place = table.find(name);
    if (!place)
      throw Unreadable{fmt::format("{} has no column {} any more", table.name.text(), name), "it is reconciled"};
    places.push_back(*place);
  }
  return places;
}

// The outer table of a link, with the collations under which the server joins its columns.
Table as_joined(Database& database, Table outer, const Link& link) {
  const Aliased left{database, outer, "t0"};
  const Aliased right{database, *link.table, "t1"};
  for (size_t part = 0; part < link.outer.size(); ++part) {
    Column& column = outer.columns[link.outer[part]];
    if (collation_of(column) == collation_of(link.table->columns[link.inner[part]])) continue;
    column.collation = database.common_collation(left.from() + ", " + right.from(), left.column(link.outer[part]),
                                                 right.column(link.inner[part]));
  }
  return outer;
}

}  // namespace

std::shared_ptr<const Table> LookupQuery::table(const TableName& name) const {
  if (auto found = find_(name)) return found;
  throw Unreadable{fmt::format("the table {} is gone", name.text()), "restore it"};
}

Condition LookupQuery::condition() const {
  if (!lookup_.is_watch()) return joined(root_, lookup_.hops);
  std::vector<std::pair<Places, std::string>> selects;
  for (const auto& plan : plans_) {
    const Places& id = plan->document().id_columns();
    if (auto ids = watched_ids(*plan, id); !ids.empty()) selects.emplace_back(id, std::move(ids));
  }
  if (selects.empty()) throw Unreadable{"a watch is gone", "it is reconciled"};
  return [selects](const Aliased& root) {
    std::vector<std::string> alternatives;
    alternatives.reserve(selects.size());
    for (const auto& [id, select] : selects)
      alternatives.push_back(fmt::format("({}) IN (SELECT * FROM ({}) w)", root.columns(id), select));
    return fmt::format("({})", fmt::join(alternatives, " OR "));
  };
}

// The rows of `root` that join, through `hops`, to the lookup's values.
Condition LookupQuery::joined(const Table& root, std::span<const Hop> hops) const {
  std::vector<Link> links;
  const Table* outer = &root;
  for (const Hop& hop : hops) {
    Link& link = links.emplace_back(Link{table(hop.table)});
    for (const auto& [outer_name, inner_name] : hop.on) {
      link.outer.push_back(places_named(*outer, {outer_name}).front());
      link.inner.push_back(places_named(*link.table, {inner_name}).front());
    }
    outer = link.table.get();
  }
  Places places = places_named(*outer, lookup_.columns);
  // The rows with these values may be gone, so the values are compared with the other side of their join.
  auto last = std::make_shared<Table>(*outer);
  if (!links.empty() && places.empty()) {
    const Link link = std::move(links.back());
    links.pop_back();
    *last = as_joined(database_, links.empty() ? root : *links.back().table, link);
    places = link.outer;
  }
  if (!links.empty()) links.back().table = last;

  return [&database = database_, links, last, places, &values = values_](const Aliased& rows) {
    if (links.empty()) return rows.redefined(*last).among(places, values);
    std::vector<Aliased> tables;
    std::string from;
    for (const Link& link : links) {
      tables.emplace_back(database, *link.table, fmt::format("t{}", tables.size() + 1));
      from += tables.size() == 1 ? tables.back().from()
                                 : " " + tables.back().joined_to(tables.end()[-2], link.outer, link.inner);
    }
    return fmt::format("({}) IN (SELECT {} FROM {} WHERE {})", rows.columns(links.front().outer),
                       tables.front().columns(links.front().inner), from, tables.back().among(places, values));
  };
}

// One SELECT of the ids that the plan's watches give, with the root's names for its columns, in this order. It is empty
// if the plan does not watch the table.
std::string LookupQuery::watched_ids(const RoutePlan& plan, const Places& order) const {
  std::string selects;
  for (const WatchPlan& watch : plan.watches()) {
    if (watch.table->name != lookup_.hops.front().table) continue;
    for (const Tuple& tuple : values_) {
      std::map<std::string, std::string> parameters;
      for (size_t part = 0; part < tuple.size(); ++part) parameters[lookup_.columns.at(part)] = tuple[part];
      selects += fmt::format(" UNION ALL SELECT * FROM ({}) w",
                             ids_for_row(database_, *watch.ids->derivation, *watch.table, parameters));
    }
  }
  if (selects.empty()) return "";
  // A watch's own names may depend on its parameters, so an empty first branch names the columns.
  std::vector<std::string> names;
  for (const size_t place : plan.document().id_columns())
    names.push_back("NULL AS " + database_.quote(root_.columns[place].name));
  return fmt::format("SELECT {} FROM (SELECT {} FROM (SELECT 1 AS one) n WHERE 1 = 0{}) ids",
                     Aliased{database_, root_, "ids", "ids"}.columns(order), fmt::join(names, ", "), selects);
}

bool LookupQuery::gives_keys() const {
  if (!root_.derivation || !std::ranges::all_of(plans_, &RoutePlan::is_keyed_by_id)) return false;
  if (lookup_.hops.empty())
    return std::ranges::is_permutation(places_named(root_, lookup_.columns), plans_.front()->key());
  return lookup_.is_watch() || std::ranges::count(root_.derivation->structure.anchors, lookup_.hops.front()) > 0;
}

LookupQuery::Keys LookupQuery::keys(const Cursor& cursor, size_t most) const {
  Keys page;
  if (lookup_.hops.empty()) {
    page = own_keys(cursor, most);
  } else if (lookup_.is_watch()) {
    std::vector<std::string> selects;
    for (const auto& plan : plans_) selects.push_back(watched_ids(*plan, plan->key()));
    if (std::erase(selects, "") == plans_.size()) throw Unreadable{"a watch is gone", "it is reconciled"};
    page = select_keys({database_, root_, "t0", fmt::format("({})", fmt::join(selects, " UNION ALL "))}, "1 = 1",
                       cursor, most);
  } else {
    const auto anchor = table(lookup_.hops.front().table);
    const std::string where = joined(*anchor, std::span{lookup_.hops}.subspan(1))({database_, *anchor, "t0"});
    page = select_keys(as_anchor(database_, root_, lookup_.hops.front(), "t0"), where, cursor, most);
  }
  add_spellings(database_, root_, find_, page.keys);
  return page;
}

LookupQuery::Keys LookupQuery::own_keys(const Cursor& cursor, size_t most) const {
  const Places places = places_named(root_, lookup_.columns);
  std::vector<Cell> row(root_.columns.size());
  Keys page{.next = cursor};
  auto tuple = cursor.order == kOrderOfValues ? std::ranges::upper_bound(values_, cursor.values) : values_.begin();
  for (; tuple != values_.end() && page.keys.size() < most; ++tuple) {
    for (size_t part = 0; part < places.size(); ++part) row[places[part]] = Cell::of(tuple->at(part));
    page.keys.insert(tuple_of(row, plans_.front()->key()).value_or(Tuple{}));
    page.next = {kOrderOfValues, *tuple};
  }
  page.is_last = tuple == values_.end();
  return page;
}

LookupQuery::Keys LookupQuery::select_keys(const Aliased& from, const std::string& where, const Cursor& cursor,
                                           size_t most) const {
  const Places& key = plans_.front()->key();
  RowPage rows{database_, {root_, from, key, key, where + " AND " + has_key(from, key)}, cursor, most};
  Keys page{.next = rows.after(rows.size()), .is_last = rows.is_last()};
  for (size_t at = 0; at < rows.size(); ++at) page.keys.insert(tuple_of(rows.rows()[at], key).value_or(Tuple{}));
  return page;
}

}  // namespace tailrace
