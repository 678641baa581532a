#include "lib/engine/reader/embed_level.hpp"

#include <fmt/format.h>

#include "lib/engine/reader/evaluation.hpp"
#include "lib/source/clauses.hpp"

namespace tailrace {
namespace {

constexpr size_t kOverheadBytes = 200;  // The memory that a kept row takes besides its text.

class LevelReader {
 public:
  LevelReader(Database& database, RowErrors& errors, const EmbedQuery& query)
      : database_{database}, errors_{errors}, query_{query} {}

  EmbedLevel read(const std::vector<Tuple>& keys) && {
    for (size_t at = 0; at < keys.size(); ++at) outers_.emplace(keys[at], at);
    level_.lists.resize(keys.size());
    for (size_t from = 0; from < keys.size() && !level_.overflowed; from += kMostTuples) {
      errors_.isolate(
          plan_.table().name, std::span{keys}.subspan(from, std::min(kMostTuples, keys.size() - from)),
          [&](std::span<const Tuple> some) { select(some); },
          [&](const Tuple& key, const std::string& why) { level_.faults[outers_.at(key)] = in_field(why); });
    }
    if (!level_.overflowed && has_computed_fields()) write_computed_objects();
    return std::move(level_);
  }

 private:
  bool has_computed_fields() const { return plan_.expressions && !plan_.expressions->columns.empty(); }
  std::string in_field(std::string_view fault) const { return fmt::format("in \"{}\", {}", plan_.embed->field, fault); }

  // Lets the server drop rows that `where` is sure to leave out. The filter still has the last word.
  std::string pushed_down(const auto& filter, const Aliased& rows, const Table& table) const {
    if (!database_.syntax().is_well_known) return {};
    const std::string sql = filter.implied_sql(
        {[&](size_t place) { return rows.column(place); },
         [&](size_t place, std::string_view cell) { return database_.literal(table.columns[place], cell); }});
    return sql.empty() ? "" : " AND (" + sql + ")";
  }

  // In a subquery of its own, the embed's table goes by its name, and no column of the join is ambiguous.
  std::string sql_filter(const Aliased& joined) const {
    if (!plan_.expressions || plan_.expressions->derivation->filter.empty()) return {};
    const Aliased own{database_, plan_.table(), database_.quote(plan_.table().name.table)};
    return fmt::format(" AND EXISTS (SELECT 1 FROM {} WHERE {} AND ({}))", own.from(), own.same_as(joined, plan_.key),
                       plan_.expressions->derivation->filter);
  }

  std::string sql(std::span<const Tuple> keys) const {
    const Condition among = [&](const Aliased& rows) { return rows.among(query_.outer_key, keys); };
    std::vector<Aliased> tables{{database_, query_.outer, "t0", relation_of(database_, query_.outer, among)}};
    std::string joins;
    for (const Link& link : plan_.links) {
      // The user's SQL must not hide the alias.
      tables.emplace_back(database_, *link.table,
                          fmt::format("{}{}", plan_.expressions ? "tailrace_t" : "t", tables.size()));
      joins += " " + tables.back().joined_to(tables.end()[-2], link.outer, link.inner);
    }
    const Aliased& inner = tables.back();
    std::string selection = tables.front().selection(query_.outer_key) + ", " + inner.selection(places_);
    std::string where = among(tables.front()) + pushed_down(plan_.object, inner, plan_.table()) + sql_filter(inner);
    if (link_filter_) {
      if (!link_filter_->columns().empty()) selection += ", " + tables[1].selection(link_filter_->columns());
      where += pushed_down(*link_filter_, tables[1], *plan_.links.front().table);
    }
    std::vector<SortTerm> order;
    for (const auto& [place, descending] : plan_.order) order.push_back({inner.column(place), descending});
    const bool is_cut_by_server =
        keys.size() == 1 && plan_.embed->limit != SIZE_MAX && plan_.embed->where.empty() && !link_filter_;
    const auto from =
        fmt::format("{}{} WHERE {} ORDER BY {}", tables.front().from(), joins, where, order_list(database_, order));
    return is_cut_by_server ? select_first(database_, selection, from, plan_.embed->limit)
                            : fmt::format("SELECT {} FROM {}", selection, from);
  }

  void select(std::span<const Tuple> keys) try {
    for (const Tuple& key : keys) level_.lists[outers_.at(key)].clear();
    database_.select(sql(keys), [&](Row selected) { take(selected); });
  } catch (const RowError&) {
    throw;
  } catch (const SetupError& refusal) {
    throw SetupError{fmt::format("{}: the server will not join {} to {}: {}", plan_.embed->origin.at("on"),
                                 plan_.table().name.text(), query_.outer.name.text(), refusal.cause()),
                     refusal.remedy()};
  }

  void take(Row selected) {
    const auto outer = outers_.find(tuple_of(selected, selected_key_).value_or(Tuple{}));
    if (outer == outers_.end() || level_.overflowed) return;
    auto& list = level_.lists[outer->second];
    if (list.size() >= (plan_.embed->many ? std::min(plan_.embed->limit, plan_.embed->max_rows + 1) : 1)) return;
    const Row own = selected.subspan(selected_key_.size(), places_.size());
    for (size_t part = 0; part < places_.size(); ++part) row_[places_[part]] = own[part];
    try {
      if (!passes_link_filter(selected) || !plan_.object.matches(row_)) return;
    } catch (const BadValue& fault) {
      level_.faults[outer->second] = in_field(fault.what());
      return;
    }
    const auto [entry, is_new] = seen_.try_emplace(tuple_of(row_, plan_.key).value_or(Tuple{}), level_.keys.size());
    if (is_new) {
      level_.keys.push_back(entry->first);
      has_computed_fields() ? waiting_.add(own) : write_object(row_);
    }
    list.push_back(entry->second);
    level_.bytes += sizeof(size_t) + (is_new ? kOverheadBytes : 0);
    level_.overflowed =
        level_.keys.size() > query_.most_objects || level_.bytes + waiting_.size_bytes() > query_.most_bytes;
  }

  bool passes_link_filter(Row selected) {
    if (!link_filter_) return true;
    const Places& places = link_filter_->columns();
    const Row cells = selected.last(places.size());
    for (size_t part = 0; part < places.size(); ++part) link_row_[places[part]] = cells[part];
    return link_filter_->matches(link_row_);
  }

  void write_object(Row row) {
    scratch_.clear();
    try {
      plan_.embed->pluck.empty() ? plan_.object.write_members(row, scratch_)
                                 : plan_.object.write_plucked(row, scratch_);
      level_.objects.push_back({std::string{scratch_.view()}});
    } catch (const BadValue& fault) {
      level_.objects.push_back({.fault = in_field(fault.what())});
    }
    level_.bytes += scratch_.size();
  }

  void write_computed_objects() {
    Evaluation evaluation{database_,
                          errors_,
                          {plan_.table(), plan_.key, *plan_.expressions, true, false},
                          level_.keys,
                          query_.most_bytes};
    level_.overflowed = evaluation.is_over_budget();
    for (size_t at = 0; at < level_.keys.size() && !level_.overflowed; ++at) {
      write_object(evaluation.widen(level_.keys[at], waiting_[at]));
      if (const auto fault = evaluation.fault(level_.keys[at]); !fault.empty())
        level_.objects.back().fault = in_field(fault);
    }
  }

  Database& database_;
  RowErrors& errors_;
  const EmbedQuery& query_;
  const EmbedPlan& plan_ = query_.plan;
  const std::optional<Filter>& link_filter_ = plan_.links.front().filter;
  const Places places_ = union_of(union_of(plan_.object.mapped(), plan_.object.filter_columns()), plan_.key);
  const Places selected_key_ = first_places(query_.outer_key.size());

  EmbedLevel level_;
  std::map<Tuple, size_t> outers_;
  std::map<Tuple, size_t> seen_;
  StoredRows waiting_{plan_.table().columns.size(), places_};  // For their computed fields.
  std::vector<Cell> row_ = std::vector<Cell>(plan_.table().columns.size());
  std::vector<Cell> link_row_ = std::vector<Cell>(plan_.links.front().table->columns.size());
  Buffer scratch_;
};

}  // namespace

EmbedLevel fetch_level(Database& database, RowErrors& errors, const EmbedQuery& query,
                       const std::vector<Tuple>& outer_keys) {
  return LevelReader{database, errors, query}.read(outer_keys);
}

}  // namespace tailrace
