#include "lib/engine/reader/query.hpp"

#include <fmt/format.h>

#include "lib/base/digest.hpp"

namespace tailrace {
namespace {

// Joins what `piece(index)` gives for each index below `count`.
std::string joined(size_t count, std::string_view separator, auto&& piece) {
  std::string text;
  for (size_t index = 0; index < count; ++index) text.append(index == 0 ? "" : separator).append(piece(index));
  return text;
}

}  // namespace

std::string Aliased::columns(const Places& places) const {
  return joined(places.size(), ", ", [&](size_t part) { return column(places[part]); });
}

std::string Aliased::selection(const Places& places) const {
  return joined(places.size(), ", ",
                [&](size_t part) { return database_.selection(table_.columns[places[part]], column(places[part])); });
}

std::string Aliased::joined_to(const Aliased& outer, const Places& outer_places, const Places& inner_places) const {
  return fmt::format("JOIN {} ON {}", from(), joined(inner_places.size(), " AND ", [&](size_t part) {
                       return column(inner_places[part]) + " = " + outer.column(outer_places[part]);
                     }));
}

std::string Aliased::among(const Places& places, std::span<const Tuple> tuples) const {
  std::string list;
  for (const Tuple& tuple : tuples) {
    bool possible = tuple.size() == places.size();
    const auto values = joined(possible ? places.size() : 0, ",", [&](size_t part) {
      const auto literal = database_.literal(table_.columns[places[part]], tuple[part]);
      possible &= literal.has_value();
      return literal.value_or("");
    });
    if (possible) list.append(list.empty() ? "" : ",").append(places.size() == 1 ? values : "(" + values + ")");
  }
  return list.empty() ? "1 = 0" : fmt::format("({}) IN ({})", columns(places), list);
}

bool Aliased::descends(const Places& key, size_t part) const {
  if (table_.row_key() == nullptr) return false;
  const auto& parts = table_.row_key()->parts;
  const size_t from_end = key.size() - part;
  return from_end <= parts.size() && parts[parts.size() - from_end].descending;
}

std::string Aliased::literal(size_t place, const std::string& value) const {
  if (auto written = database_.literal(table_.columns[place], value)) return std::move(*written);
  throw std::runtime_error{fmt::format("a key of {} has a value in {} that cannot be written as SQL",
                                       table_.name.text(), table_.columns[place].name)};
}

std::string Aliased::after(const Places& key, const Tuple& last) const {
  std::vector<std::string> literals;
  for (size_t part = 0; part < key.size(); ++part) literals.push_back(literal(key[part], last.at(part)));
  if (database_.compares_rows()) return fmt::format("({}) > ({})", columns(key), fmt::join(literals, ", "));
  const auto alternatives = joined(key.size(), " OR ", [&](size_t decisive) {
    return joined(decisive + 1, " AND ", [&](size_t part) {
      return column(key[part]) + (part < decisive ? " = " : descends(key, part) ? " < " : " > ") + literals[part];
    });
  });
  return "(" + alternatives + ")";
}

std::string Aliased::order(const Places& key) const {
  return joined(key.size(), ", ",
                [&](size_t part) { return column(key[part]) + (descends(key, part) ? " DESC" : ""); });
}

std::string Aliased::describe_order(const Places& key) const {
  const auto description = joined(key.size(), ",", [&](size_t part) {
    const Column& of = table_.columns[key[part]];
    return fmt::format("{} {} {} {} {} {}", of.name, of.sql_type, of.charset, of.collation, fmt::join(of.labels, ","),
                       descends(key, part));
  });
  return sha256_hex(table_.name.text() + description).substr(0, 16);
}

void StoredRows::add(Row selected) {
  for (const Cell& cell : selected) {
    cells_.push_back({bytes_.size(), cell.text.size(), cell.state});
    bytes_.append(cell.text);
  }
}

Row StoredRows::operator[](size_t at) {
  for (size_t part = 0; part < places_.size(); ++part) {
    const Stored& cell = cells_[at * places_.size() + part];
    row_[places_[part]] = {bytes_.view(cell.offset).substr(0, cell.size), cell.state};
  }
  return row_;
}

}  // namespace tailrace
