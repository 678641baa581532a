#include "lib/source/query.hpp"

#include <fmt/format.h>

#include <map>

#include "lib/base/digest.hpp"
#include "lib/source/clauses.hpp"

namespace tailrace {
namespace {

// Joins what `piece(index)` gives for each index below `count`.
std::string joined(size_t count, std::string_view separator, auto&& piece) {
  std::string text;
  for (size_t index = 0; index < count; ++index) text.append(index == 0 ? "" : separator).append(piece(index));
  return text;
}

// Tuples of equalities, gathered into as few IN lists as an index can serve.
class Alternatives {
 public:
  explicit Alternatives(const Syntax& syntax) : syntax_{syntax} {}

  void add(const std::vector<Equality>& tuple, const Table& table, const Places& places) {
    std::string labels;
    std::vector<std::string_view> operands;
    std::vector<std::string_view> constants;
    for (size_t part = 0; part < tuple.size(); ++part) {
      const Type type = table.columns[places[part]].type;
      // MariaDB uses no index for an IN list of tuples that include an ENUM or SET.
      const bool stands_alone = type == Type::enumeration || type == Type::set || !syntax_.has_tuples;
      if (stands_alone && (!operands.empty() || part + 1 < tuple.size())) {
        labels += fmt::format("{} = {} AND ", tuple[part].operand, tuple[part].constant);
      } else {
        operands.push_back(tuple[part].operand);
        constants.push_back(tuple[part].constant);
      }
    }
    lists_[fmt::format("{}({})", labels, fmt::join(operands, ", "))].push_back(
        constants.size() == 1 ? std::string{constants.front()} : fmt::format("({})", fmt::join(constants, ",")));
  }

  std::string text() const {
    std::vector<std::string> terms;
    for (const auto& [head, constants] : lists_) {
      for (const std::string& list : in_groups(constants, ",")) terms.push_back(fmt::format("{} IN {}", head, list));
    }
    while (terms.size() > 1) terms = in_groups(terms, " OR ");
    return terms.empty() ? "1 = 0" : terms.front();
  }

 private:
  // Joins the items into as few lists as the server allows, each in parentheses.
  std::vector<std::string> in_groups(std::span<const std::string> items, std::string_view separator) const {
    std::vector<std::string> groups;
    for (size_t count = 0; !items.empty(); items = items.subspan(count)) {
      count = std::min(items.size(), syntax_.longest_list);
      groups.push_back(fmt::format("({})", fmt::join(items.first(count), separator)));
    }
    return groups;
  }

  Syntax syntax_;
  std::map<std::string, std::vector<std::string>> lists_;  // By the text before IN.
};

}  // namespace

Aliased Aliased::with_operands(const std::vector<std::pair<std::string, std::string>>& by_column) const {
  Aliased result = *this;
  for (const auto& [name, sql] : by_column) result.operands_[table_.find(name).value()] = sql;
  return result;
}

std::string Aliased::column(size_t place) const {
  const auto operand = operands_.find(place);
  return operand != operands_.end() ? operand->second : alias_ + "." + database_.quote(table_.columns[place].name);
}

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

std::string Aliased::same_as(const Aliased& other, const Places& key) const {
  if (database_.syntax().has_tuples) return fmt::format("({}) = ({})", columns(key), other.columns(key));
  return joined(key.size(), " AND ", [&](size_t part) { return column(key[part]) + " = " + other.column(key[part]); });
}

std::string Aliased::among(const Places& places, std::span<const Tuple> tuples) const {
  Alternatives alternatives{database_.syntax()};
  for (const Tuple& tuple : tuples) {
    if (tuple.size() != places.size()) continue;
    std::vector<Equality> exact;
    std::vector<Equality> by_spelling;
    bool is_ambiguous = false;
    for (size_t part = 0; part < places.size(); ++part) {
      const Column& of = table_.columns[places[part]];
      auto constant = database_.literal(of, tuple[part]);
      if (!constant) break;
      exact.push_back({column(places[part]), std::move(*constant)});
      const auto spelled = database_.same_spelling(of, exact.back().operand, tuple[part]);
      is_ambiguous |= spelled.has_value();
      by_spelling.push_back(spelled.value_or(exact.back()));
    }
    if (exact.size() < places.size()) continue;
    alternatives.add(exact, table_, places);
    if (is_ambiguous) alternatives.add(by_spelling, table_, places);
  }
  return alternatives.text();
}

KeyPart Aliased::key_part(const Places& key, size_t part) const {
  if (table_.row_key() == nullptr) return {};
  const auto& parts = table_.row_key()->parts;
  const size_t from_end = key.size() - part;
  return from_end <= parts.size() ? parts[parts.size() - from_end] : KeyPart{};
}

std::optional<SortKey> Aliased::sort_key(const Places& key, size_t part) const {
  return database_.sort_key(table_.columns[key[part]], column(key[part]), key_part(key, part).prefix_length > 0);
}

std::string Aliased::required(std::optional<std::string> sql, size_t place) const {
  if (sql) return std::move(*sql);
  throw std::runtime_error{fmt::format("a key of {} has a value in {} that cannot be written as SQL",
                                       table_.name.text(), table_.columns[place].name)};
}

// `relation` is ">" or "<=".
std::string Aliased::compared(const Places& key, const Tuple& last, std::string_view relation) const {
  const auto literal = [&](size_t part) {
    return required(database_.literal(table_.columns[key[part]], last.at(part)), key[part]);
  };
  if (database_.compares_rows())
    return fmt::format("({}) {} ({})", columns(key), relation, joined(key.size(), ", ", literal));
  const auto compare = [&](size_t part, char sign) {
    if (const auto sorted = sort_key(key, part)) return required(sorted->compare(sign, last.at(part)), key[part]);
    return fmt::format("{} {} {}", column(key[part]), sign, literal(part));
  };
  const auto alternatives = joined(key.size() + (relation.ends_with('=') ? 1 : 0), " OR ", [&](size_t decisive) {
    return joined(std::min(decisive + 1, key.size()), " AND ", [&](size_t part) {
      return compare(part, part < decisive ? '=' : key_part(key, part).descending == (relation == ">") ? '<' : '>');
    });
  });
  return "(" + alternatives + ")";
}

std::string Aliased::order(const Places& key) const {
  std::vector<SortTerm> terms;
  for (size_t part = 0; part < key.size(); ++part) {
    const auto sorted = sort_key(key, part);
    terms.push_back({sorted ? sorted->order : column(key[part]), key_part(key, part).descending});
  }
  return order_list(database_, terms);
}

std::string Aliased::cursor_selection(const Places& key) const {
  bool has_sort_key = false;
  const auto all = joined(key.size(), ", ", [&](size_t part) {
    const auto sorted = sort_key(key, part);
    has_sort_key |= sorted.has_value();
    return sorted ? sorted->selection : selection({key[part]});
  });
  return has_sort_key ? all : "";
}

std::string Aliased::describe_order(const Places& key) const {
  const auto description = joined(key.size(), ",", [&](size_t part) {
    const Column& of = table_.columns[key[part]];
    return fmt::format("{} {} {} {} {} {}", of.name, of.sql_type, of.charset, of.collation, fmt::join(of.labels, ","),
                       key_part(key, part).descending);
  });
  return sha256_hex(table_.name.text() + description + cursor_selection(key)).substr(0, 16);
}

}  // namespace tailrace
