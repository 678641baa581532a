#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "protocol/schema.hpp"

namespace tailrace::polling {

// How far polling has come in one table, for one rule. Values are the tracking column's, spelled as in a Cell. Times
// are seconds since 1970 by the source's clock.
struct PollCursor {
  std::string after;    // The next poll reads the rows above this. If it is empty, it reads all rows.
  std::string highest;  // A value that was seen at `highest_at`. Rows up to it may commit for one lookback longer.
  int64_t highest_at = 0;
  int64_t reconciled_at = 0;
  std::string columns;  // A digest of the definitions of the columns in the rule's tables.

  bool operator==(const PollCursor&) const = default;
};

void each_member(PollCursor& cursor, auto&& visit) {
  visit("after", cursor.after);
  visit("highest", cursor.highest);
  visit("highest_at", cursor.highest_at);
  visit("reconciled_at", cursor.reconciled_at);
  visit("columns", cursor.columns);
}

// The SourcePosition of polling.
struct PollPosition {
  std::map<std::string, PollCursor> cursors;  // By concrete index, table, rule and tracking column.

  bool operator==(const PollPosition&) const = default;
};

void each_member(PollPosition& position, auto&& visit) { visit("polls", position.cursors); }

// How the keys of a table's cursors begin.
inline std::string cursor_key_prefix(const std::string& concrete_index, const TableName& table) {
  return concrete_index + "/" + table.text() + "/";
}

}  // namespace tailrace::polling
