#include "lib/engine/reader/stored_rows.hpp"

namespace tailrace {

void StoredRows::add(Row selected) {
  for (const Cell& cell : selected) {
    cells_.push_back({bytes_.size(), cell.text.size(), cell.state});
    bytes_.append(cell.text);
  }
}

Row StoredRows::operator[](size_t at) {
  for (size_t part = 0; part < places_.size(); ++part) {
    const Stored& cell = cells_[at * places_.size() + part];
    row_[places_[part]] = {bytes_.view(cell.offset).substr(0, cell.size), cell.state};
  }
  return row_;
}

}  // namespace tailrace
