#pragma once

#include <cctz/time_zone.h>

#include "lib/source/database.hpp"
#include "lib/source/poll/position.hpp"
#include "lib/source/table_needs.hpp"

namespace tailrace::polling {

// Seconds since 1970 by the source's clock.
int64_t source_time(Database& database);

// A rule's tracking column, and how far a cursor may follow it without passing a row that is yet to commit.
class Tracking {
 public:
  // What a poll has found.
  struct PollResult {
    int64_t began = 0;  // By the source's clock, as is `ended`.
    int64_t ended = 0;
    std::string highest;
    // The poll has read to the end. If it has not, more rows may have the highest value.
    bool is_complete = false;
    // Too many rows are near the highest value to keep reading them once the lookback has passed.
    bool has_many_ties = false;
  };

  // Throws SetupError unless the table has the column, as a number or a time. `timezone` is that of DATETIME values.
  Tracking(const Rule& rule, const Table& table, const std::string& timezone);

  size_t place() const { return place_; }
  const Column& column() const { return column_; }
  bool is_time() const;
  // True for a number with a lookback. Its value does not show whether a row may still commit late, so the cursor waits
  // for one lookback after it has seen a higher value.
  bool waits() const { return !is_time() && lookback_ > 0; }

  // What a time column would hold at that time.
  std::string value_at(int64_t time) const;
  std::string literal(const Database& database, const std::string& value) const;

  // Raises `result.highest` to the value, unless the value lies in the future or is not a finite number.
  void note(std::string_view value, PollResult& result) const;
  void advance(PollCursor& cursor, const PollResult& result) const;

 private:
  std::string spell(cctz::civil_second time) const;
  void advance_time(PollCursor& cursor, const PollResult& result) const;
  void advance_number(PollCursor& cursor, const PollResult& result) const;

  size_t place_;
  Column column_;
  bool is_unique_;
  int64_t lookback_;  // In seconds.
  cctz::time_zone zone_;
};

// Throws SetupError for a rule whose tracking column does not suit one of these tables.
void require_tracking_columns(const TableNeeds& needs, const Catalog& tables, const std::string& timezone);

}  // namespace tailrace::polling
