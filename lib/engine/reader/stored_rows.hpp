#pragma once

#include "lib/model/keys.hpp"
#include "protocol/buffer.hpp"

namespace tailrace {

// A copy of a query's rows that outlives the query.
class StoredRows {
 public:
  // `places` say which columns of the table the query's cells are.
  StoredRows(size_t table_width, Places places) : places_{std::move(places)}, row_(table_width) {}

  // Saves the copying that growth would need.
  void reserve(size_t bytes) { bytes_.reserve(bytes); }
  void add(Row selected);
  size_t size() const { return places_.empty() ? 0 : cells_.size() / places_.size(); }
  size_t size_bytes() const { return bytes_.size(); }
  // The row has a cell for every column of the table, and is valid until the next call.
  Row operator[](size_t at);

 private:
  struct Stored {
    size_t offset;
    size_t size;
    Cell::State state;
  };

  Places places_;
  Buffer bytes_;
  std::vector<Stored> cells_;
  std::vector<Cell> row_;
};

}  // namespace tailrace
