#include "lib/engine/reader/row_page.hpp"

#include <fmt/core.h>
#include "lib/source/clauses.hpp"

namespace tailrace {

RowPage::RowPage(Database& database, const Query& query, const Cursor& cursor, size_t most_rows)
    : key_{query.key},
      start_{cursor},
      order_{query.from.describe_order(key_)},
      rows_{query.table.columns.size(), query.places} {
  const Aliased& from = query.from;
  const std::string where = query.where + (cursor.order == order_ ? " AND " + from.after(key_, cursor.values) : "");
  const std::string for_cursor = from.cursor_selection(key_);
  size_t selected = 0;
  const std::string columns = from.selection(query.places) + (for_cursor.empty() ? "" : ", ") + for_cursor;
  const std::string rest = fmt::format("{} WHERE {} ORDER BY {}", from.from(), where, from.order(key_));
  // A page after the first is likely to be full.
  if (cursor.order == order_) rows_.reserve(kPageBytes);
  database.select(select_first(database, columns, rest, most_rows + 1), [&](Row row) {
    if (++selected > 2 && rows_.size_bytes() >= kLargestPageBytes) return;
    rows_.add(row.first(query.places.size()));
    if (for_cursor.empty()) return;
    cursors_.emplace_back();
    for (const Cell& cell : row.last(key_.size())) cursors_.back().emplace_back(cell.text);
  });
  is_last_ = selected == rows_.size() && selected <= most_rows;
}

Cursor RowPage::after(size_t count) {
  if (count == 0) return start_;
  return {order_, cursors_.empty() ? tuple_of(rows_[count - 1], key_).value_or(Tuple{}) : cursors_[count - 1]};
}

}  // namespace tailrace
