#pragma once

#include "lib/engine/reader/row_errors.hpp"
#include "lib/engine/reader/stored_rows.hpp"

namespace tailrace {

// What the server makes of a shape's `computed` and `where_sql`, for the rows with some keys.
class Evaluation {
 public:
  struct Query {
    const Table& table;
    const Places& key;
    const Table& expressions;
    bool with_fields = true;
    bool with_filter = true;
  };

  // If there are several keys, it gives up once their values take more than `budget_bytes`.
  Evaluation(Database& database, RowErrors& errors, const Query& query, const std::vector<Tuple>& keys,
             size_t budget_bytes);

  bool is_over_budget() const { return is_over_budget_; }
  size_t size_bytes() const { return values_.size_bytes(); }

  // False if `where_sql` leaves the row out.
  bool passes(const Tuple& key) const { return !is_filtered_ || found_.contains(key) || faults_.contains(key); }
  // Empty unless the SQL fails for the row.
  std::string fault(const Tuple& key) const;
  // Returns the row with the computed cells after its own. It is valid until the next call.
  Row widen(const Tuple& key, Row row);

 private:
  const bool is_filtered_;
  const size_t width_;
  StoredRows values_;
  std::map<Tuple, size_t> found_;  // Positions in `values_`.
  std::map<Tuple, std::string> faults_;
  std::vector<Cell> wide_;
  bool is_over_budget_ = false;
};

}  // namespace tailrace
