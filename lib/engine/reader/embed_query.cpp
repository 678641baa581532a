#include "lib/engine/reader/embed_query.hpp"

#include <fmt/format.h>

#include <charconv>

#include "lib/source/clauses.hpp"

namespace tailrace {
namespace {

constexpr size_t kFewestKeysInRange = 16;
constexpr size_t kKeysForEachGap = 4;  // With more gaps, a list costs the server less than a range.

bool has_where_sql(const EmbedPlan& plan) { return plan.expressions && !plan.expressions->derivation->filter.empty(); }

// With one outer row and no filter of ours, the server can apply `limit`.
bool can_be_cut(const EmbedPlan& plan) {
  return plan.embed->limit != SIZE_MAX && plan.embed->where.empty() && !plan.links.front().filter;
}

std::set<std::pair<size_t, size_t>> joined_pairs(const Link& link) {
  std::set<std::pair<size_t, size_t>> pairs;
  for (size_t part = 0; part < link.outer.size(); ++part) pairs.emplace(link.outer[part], link.inner[part]);
  return pairs;
}

// The join must name the whole key of a stored table, and compare each column as the key does. It does so for integers,
// and for text, bytes and UUIDs of one type and collation. Only MySQL's definitions tell a collation.
bool gives_one_row(const Database& database, const Table& outer, const EmbedPlan& plan) {
  const Table& inner = plan.table();
  if (!database.syntax().is_well_known || plan.links.size() > 1 || inner.derivation ||
      !database.enforces_keys(inner.name))
    return false;
  const auto pairs = joined_pairs(plan.links.front());
  return std::ranges::all_of(plan.key, [&](size_t place) {
    return std::ranges::any_of(pairs, [&](const auto& pair) {
      const Column& from = outer.columns[pair.first];
      const Column& to = inner.columns[pair.second];
      const bool is_known_text = to.type == Type::text && database.dialect() == query::Dialect::mysql;
      const bool is_string = is_known_text || to.type == Type::binary || to.type == Type::uuid;
      const bool is_alike = !outer.derivation && from.sql_type == to.sql_type && collation_of(from) == collation_of(to);
      return pair.second == place &&
             ((to.type == Type::integer && from.type == Type::integer) || (is_string && is_alike));
    });
  });
}

bool is_one_integer(const Database& database, const Table& table, const Places& key) {
  return database.syntax().is_well_known && key.size() == 1 && table.columns[key.front()].type == Type::integer &&
         !table.columns[key.front()].array;
}

// The same integers as a range and its gaps, if those are few. The server then scans once, and does not search for
// each.
std::optional<std::string> as_range(const std::string& column, std::span<const Tuple> keys) {
  if (keys.size() < kFewestKeysInRange) return std::nullopt;
  std::vector<uint64_t> numbers(keys.size());
  for (size_t at = 0; at < keys.size(); ++at) {
    const std::string_view text = keys[at].empty() ? std::string_view{} : keys[at].front();
    if (std::from_chars(text.begin(), text.end(), numbers[at]).ec != std::errc{}) return std::nullopt;
  }
  std::ranges::sort(numbers);
  if (numbers.back() - numbers.front() >= keys.size() + keys.size() / kKeysForEachGap) return std::nullopt;
  std::vector<uint64_t> gaps;
  for (size_t at = 1; at < numbers.size(); ++at) {
    for (uint64_t step = 1; step < numbers[at] - numbers[at - 1]; ++step) gaps.push_back(numbers[at - 1] + step);
  }
  return fmt::format("{} BETWEEN {} AND {}{}", column, numbers.front(), numbers.back(),
                     gaps.empty() ? "" : fmt::format(" AND {} NOT IN ({})", column, fmt::join(gaps, ",")));
}

}  // namespace

bool can_share_query(const Database& database, const OuterRows& outer, const EmbedPlan& one, const EmbedPlan& other) {
  const auto is_same_join = [](const Link& a, const Link& b) {
    return !a.table->derivation && a.table->name == b.table->name && joined_pairs(a) == joined_pairs(b);
  };
  return std::ranges::equal(one.links, other.links, is_same_join) && !has_where_sql(one) && !has_where_sql(other) &&
         (gives_one_row(database, outer.table, one) ||
          (one.order == other.order && (outer.keys.size() > 1 || can_be_cut(one) == can_be_cut(other))));
}

EmbedQuery::EmbedQuery(const Database& database, const OuterRows& outer, std::vector<const EmbedPlan*> plans,
                       const Places& places)
    : database_{database}, outer_{outer}, plans_{std::move(plans)}, flags_(plans_.size()) {
  // The user's SQL must not hide the alias.
  const std::string_view stem = first_.expressions ? "tailrace_t" : "t";
  for (const Link& link : first_.links)
    joined_.emplace_back(database, *link.table, fmt::format("{}{}", stem, joined_.size() + 1));
  for (const EmbedPlan* plan : plans_) {
    if (const auto& filter = plan->links.front().filter) link_places_ = union_of(link_places_, filter->columns());
  }
  selection_ = inner().selection(places);
  if (!link_places_.empty()) selection_ += ", " + joined_.front().selection(link_places_);
  width_ = outer.key.size() + places.size() + link_places_.size();
  narrow();
  where_ += sql_filter();
}

// Lets the server drop the rows that no embed wants. If they want different ones, it also flags each embed's rows, so
// that a `where` never meets, and fails for, a row that it would not have met alone.
void EmbedQuery::narrow() {
  std::vector<std::string> conditions;
  conditions.reserve(plans_.size());
  for (const EmbedPlan* plan : plans_) conditions.push_back(pushed_down(*plan));
  const std::set<std::string> distinct{conditions.begin(), conditions.end()};
  if (!distinct.contains("")) where_ = fmt::format(" AND (({}))", fmt::join(distinct, ") OR ("));
  for (size_t at = 0; at < plans_.size() && distinct.size() > 1; ++at) {
    if (conditions[at].empty()) continue;
    selection_ += fmt::format(", CASE WHEN {} THEN 1 ELSE 0 END", conditions[at]);
    flags_[at] = width_++;
  }
}

// A condition that every row of the embed meets, or "". The filters still have the last word.
std::string EmbedQuery::pushed_down(const EmbedPlan& plan) const {
  if (!database_.syntax().is_well_known) return {};
  const auto implied = [&](const auto& filter, const Aliased& rows, const Table& table) {
    return filter.implied_sql(
        {[&](size_t place) { return rows.column(place); },
         [&](size_t place, std::string_view cell) { return database_.literal(table.columns[place], cell); }});
  };
  const Link& link = plan.links.front();
  std::vector terms{implied(plan.object, inner(), plan.table())};
  if (link.filter) terms.push_back(implied(*link.filter, joined_.front(), *link.table));
  std::erase(terms, "");
  return fmt::to_string(fmt::join(terms, " AND "));
}

// In a subquery of its own, the embed's table goes by its name, and no column of the join is ambiguous.
std::string EmbedQuery::sql_filter() const {
  if (!has_where_sql(first_)) return {};
  const Aliased own{database_, first_.table(), database_.quote(first_.table().name.table)};
  return fmt::format(" AND EXISTS (SELECT 1 FROM {} WHERE {} AND ({}))", own.from(), own.same_as(inner(), first_.key),
                     first_.expressions->derivation->filter);
}

std::string EmbedQuery::sql(std::span<const Tuple> keys) const {
  const Link& link = first_.links.front();
  const bool has_integer_key = is_one_integer(database_, outer_.table, outer_.key);
  const Condition among = [&](const Aliased& rows) { return rows.among(outer_.key, keys); };
  // If an integer key is the only join column, the next table holds the keys too, and the outer one need not be read.
  const bool skips_outer = has_integer_key && link.outer == outer_.key && !link.table->derivation;
  const Aliased outer =
      skips_outer ? Aliased{database_, outer_.table, "t0"}.with_operands(
                        {{outer_.table.columns[link.outer.front()].name, joined_.front().column(link.inner.front())}})
                  : Aliased{database_, outer_.table, "t0", relation_of(database_, outer_.table, among)};

  std::string from = skips_outer ? joined_.front().from()
                                 : outer.from() + " " + joined_.front().joined_to(outer, link.outer, link.inner);
  if (joined_.size() > 1)
    from += " " + inner().joined_to(joined_.front(), first_.links.back().outer, first_.links.back().inner);
  const auto range = has_integer_key && (skips_outer || !outer_.table.derivation)
                         ? as_range(outer.columns(outer_.key), keys)
                         : std::nullopt;
  from += fmt::format(" WHERE {}{}", range ? *range : among(outer), where_);

  const std::string selection = outer.selection(outer_.key) + ", " + selection_;
  if (gives_one_row(database_, outer_.table, first_)) return fmt::format("SELECT {} FROM {}", selection, from);
  std::vector<SortTerm> order;
  // The index on the join column then often gives the order with no sort.
  if (skips_outer && joined_.size() == 1) order.push_back({outer.columns(outer_.key), first_.order.front().second});
  for (const auto& [place, descending] : first_.order) order.push_back({inner().column(place), descending});
  from += " ORDER BY " + order_list(database_, order);

  size_t limit = keys.size() == 1 ? 0 : SIZE_MAX;
  for (const EmbedPlan* plan : plans_) limit = std::max(limit, can_be_cut(*plan) ? plan->embed->limit : SIZE_MAX);
  return limit != SIZE_MAX ? select_first(database_, selection, from, limit)
                           : fmt::format("SELECT {} FROM {}", selection, from);
}

}  // namespace tailrace
