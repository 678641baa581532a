#include "lib/model/keys.hpp"

#include <algorithm>
#include <numeric>

namespace tailrace {
namespace {

void drop_empty_sets(auto& sets) {
  std::erase_if(sets, [](const auto& entry) { return entry.second.empty(); });
}

// Decreases `offset` by the keys that it skips, and `most` by the keys that it moves.
void move_some(auto& from, auto& to, size_t& offset, size_t& most) {
  for (auto& [name, keys] : from) {
    const size_t skipped = std::min(offset, keys.size());
    offset -= skipped;
    for (auto key = std::next(keys.begin(), static_cast<long>(skipped)); key != keys.end() && most > 0; --most) {
      to[name].insert(keys.extract(key++));
    }
  }
  drop_empty_sets(from);
}

void erase_common(auto& from, const auto& others) {
  for (auto& [name, keys] : from) {
    const auto other = others.find(name);
    if (other != others.end()) std::erase_if(keys, [&](const auto& key) { return other->second.contains(key); });
  }
  drop_empty_sets(from);
}

}  // namespace

Places first_places(size_t count) {
  Places places(count);
  std::iota(places.begin(), places.end(), 0);
  return places;
}

Places union_of(Places places, const Places& more) {
  places.insert(places.end(), more.begin(), more.end());
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

std::vector<std::string> names_of(const Table& table, const Places& places) {
  std::vector<std::string> names;
  for (const size_t place : places) names.push_back(table.columns[place].name);
  return names;
}

std::optional<Tuple> tuple_of(Row row, const Places& places) {
  Tuple tuple;
  for (const size_t place : places) {
    if (!row[place].has_value()) return std::nullopt;
    tuple.emplace_back(row[place].text);
  }
  return tuple;
}

size_t DirtyKeys::size() const {
  size_t count = 0;
  for (const auto& [lookup, values] : lookups) count += values.size();
  for (const auto& [target, documents] : rechecks) count += documents.size();
  return count;
}

void DirtyKeys::absorb(DirtyKeys&& other) {
  for (auto& [lookup, values] : other.lookups) lookups[lookup].merge(values);
  for (auto& [target, documents] : other.rechecks) rechecks[target].merge(documents);
  other = {};
}

DirtyKeys DirtyKeys::extract(size_t offset, size_t most) {
  DirtyKeys taken;
  move_some(rechecks, taken.rechecks, offset, most);
  move_some(lookups, taken.lookups, offset, most);
  return taken;
}

void DirtyKeys::subtract(const DirtyKeys& other) {
  erase_common(rechecks, other.rechecks);
  erase_common(lookups, other.lookups);
}

std::map<std::string, DirtyKeys> DirtyKeys::split_by_target() {
  std::map<std::string, DirtyKeys> parts;
  for (auto& [lookup, values] : lookups) parts[lookup.target].lookups[lookup] = std::move(values);
  for (auto& [target, documents] : rechecks) parts[target].rechecks[target] = std::move(documents);
  *this = {};
  return parts;
}

void DirtyKeys::retarget(const std::string& target) {
  DirtyKeys moved;
  for (auto& [lookup, values] : lookups)
    moved.lookups[{target, lookup.root, lookup.hops, lookup.columns}].merge(values);
  for (auto& [former, documents] : rechecks) moved.rechecks[target].merge(documents);
  *this = std::move(moved);
}

}  // namespace tailrace
