// The SQL that reads a related table once for several embeds.
#pragma once

#include "lib/engine/routing/route_plan.hpp"
#include "lib/source/query.hpp"

namespace tailrace {

// The rows that embeds are read for.
struct OuterRows {
  const Table& table;
  const Places& key;
  const std::vector<Tuple>& keys;
};

// Whether one query gives each of two siblings exactly the rows that its own would. That is so if all of these hold:
//
//   - They have the same joins, and all joined tables are stored. A view's SQL could fail for one of them alone.
//   - Neither has `where_sql`, which could fail in the same way.
//   - They have the same order, or the join gives at most one row.
//
// For a single outer row, an embed whose `limit` the server applies shares only with another such embed.
bool can_share_query(const Database& database, const OuterRows& outer, const EmbedPlan& one, const EmbedPlan& other);

// A row of the result has the outer key, the embedded table's places, the link table's places, and then the flags.
class EmbedQuery {
 public:
  // The plans must be able to share a query. `places` are the columns to select from the embedded table.
  EmbedQuery(const Database& database, const OuterRows& outer, std::vector<const EmbedPlan*> plans,
             const Places& places);

  std::string sql(std::span<const Tuple> keys) const;

  const Places& link_places() const { return link_places_; }
  // Whether the own query of the plan with this index would have given the row too.
  bool is_for(size_t plan, Row selected) const { return !flags_[plan] || selected[*flags_[plan]].text == "1"; }

 private:
  const Aliased& inner() const { return joined_.back(); }
  std::string pushed_down(const EmbedPlan& plan) const;
  std::string sql_filter() const;
  void narrow();

  const Database& database_;
  const OuterRows outer_;
  const std::vector<const EmbedPlan*> plans_;
  const EmbedPlan& first_ = *plans_.front();
  std::vector<Aliased> joined_;  // The link table, if any, and the embedded one.
  Places link_places_;
  std::string selection_;  // All but the outer key.
  size_t width_;           // Of a row of the result.
  std::string where_;      // What follows the condition on the outer key.
  std::vector<std::optional<size_t>> flags_;
};

}  // namespace tailrace
