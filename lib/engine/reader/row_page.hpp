#pragma once

#include "lib/engine/reader/stored_rows.hpp"
#include "lib/source/query.hpp"

namespace tailrace {

// Pages are sized to hold about this many bytes, and are cut off at four times as many. Each of several readers may
// hold a few copies of one, which must fit the memory of a small service.
inline constexpr size_t kPageBytes = 1 << 20;
inline constexpr size_t kLargestPageBytes = 4 * kPageBytes;

// The next rows of a table that meet a condition, in the order of a key.
class RowPage {
 public:
  struct Query {
    const Table& table;
    const Aliased& from;
    Places places;  // They include the key.
    Places key;
    std::string where;
  };

  RowPage(Database& database, const Query& query, const Cursor& cursor, size_t most_rows);

  // Unless this is the last page, it also holds the first row of the next one, which size() does not count.
  StoredRows& rows() { return rows_; }
  size_t size() const { return rows_.size() - (is_last_ ? 0 : 1); }
  bool is_last() const { return is_last_; }
  // The place after the first `count` rows.
  Cursor after(size_t count);

 private:
  const Places key_;
  const Cursor start_;
  const std::string order_;
  StoredRows rows_;
  std::vector<Tuple> cursors_;  // Empty if the key's own cells serve.
  bool is_last_ = false;
};

}  // namespace tailrace
