#include "lib/engine/reader/anchors.hpp"

#include <fmt/format.h>

#include "lib/source/clauses.hpp"
#include "protocol/query/derivation.hpp"

namespace tailrace {
namespace {

bool has_one_spelling(const Column& column) {
  constexpr Type kTypes[]{Type::integer, Type::year, Type::date, Type::datetime, Type::timestamp, Type::uuid};
  return std::ranges::count(kTypes, column.type) > 0;
}

bool is_unique_in(const Table& table, const Hop& anchor) {
  const auto is_anchored = [&](const KeyPart& part) {
    return std::ranges::count(anchor.on, part.column, &JoinColumns::value_type::second) > 0;
  };
  return std::ranges::any_of(table.keys, [&](const Key& key) {
    return key.kind != Key::Kind::plain && std::ranges::all_of(key.parts, is_anchored);
  });
}

}  // namespace

std::string has_key(const Aliased& table, const Places& key) {
  std::vector<std::string> tests;
  for (const size_t place : key) tests.push_back(table.column(place) + " IS NOT NULL");
  return fmt::to_string(fmt::join(tests, " AND "));
}

bool pages_by_anchors(const Database& database, const Table& table) {
  return table.derivation && !table.derivation->structure.anchors.empty() &&
         Aliased{database, table, "t0", "t0"}.sorts_plainly(table.places(*table.row_key()));
}

std::optional<Tuple> end_of_range(Database& database, const Table& table, const Tuple& start,
                                  const std::optional<Tuple>& last, size_t count) {
  const Places key = table.places(*table.row_key());
  std::vector<std::string> selects;
  for (const Hop& hop : table.derivation->structure.anchors) {
    const Aliased anchor = as_anchor(database, table, hop, "t0");
    const auto from = fmt::format("{} WHERE {}{}{} ORDER BY {}", anchor.from(), has_key(anchor, key),
                                  start.empty() ? "" : " AND " + anchor.after(key, start),
                                  last ? " AND " + anchor.up_to(key, *last) : "", anchor.order(key));
    selects.push_back("(" + select_first(database, anchor.selection(key), from, 1, count - 1) + ")");
  }
  std::string sql = fmt::to_string(fmt::join(selects, " UNION ALL "));
  if (selects.size() > 1) {
    Places positions = first_places(key.size() + 1);
    sql += fmt::format(" ORDER BY {} LIMIT 1", fmt::join(positions.begin() + 1, positions.end(), ", "));
  }
  std::optional<Tuple> end;
  database.select(sql, [&](Row row) { end = tuple_of(row, first_places(key.size())); });
  return end;
}

void add_spellings(Database& database, const Table& table, const TableFinder& find, std::set<Tuple>& keys) {
  const Places key = table.places(*table.row_key());
  const auto& anchors = table.derivation->structure.anchors;
  if (keys.empty() || std::ranges::all_of(key, [&](size_t place) { return has_one_spelling(table.columns[place]); }))
    return;
  if (const auto only = anchors.size() == 1 ? find(anchors.front().table) : nullptr;
      only && is_unique_in(*only, anchors.front()))
    return;
  const std::vector<Tuple> given{keys.begin(), keys.end()};
  const Places selected = first_places(key.size());
  for (const Hop& hop : anchors) {
    const Aliased anchor = as_anchor(database, table, hop, "t0");
    database.select(
        fmt::format("SELECT {} FROM {} WHERE {}", anchor.selection(key), anchor.from(), anchor.among(key, given)),
        [&](Row row) { keys.insert(tuple_of(row, selected).value_or(given.front())); });
  }
}

}  // namespace tailrace
