#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>
#include "lib/source/row_scanner.hpp"

namespace tailrace::polling {

// What the last poll made of each row, so that the next one can pass over those that are the same. Past its capacity
// it forgets the rows that were read first, and those are only sent again.
class Digests {
 public:
  using Entry = RowScanner::Digest;

  void set_capacity(size_t rows) { capacity_ = rows; }

  bool knows(const Entry& entry) {
    const Entry* known = find(entry.id);
    return known != nullptr && known->content == entry.content;
  }

  // The row is on its way to the index, or is there.
  void remember(const Entry& entry) {
    if (Entry* known = find(entry.id)) *known = entry;
    current_.push_back(entry);
    if (current_.size() <= capacity_) return;
    current_.pop_front();
    overflowed_ = true;
  }

  void begin_poll() {
    current_.clear();
    overflowed_ = false;
  }
  bool overflowed() const { return overflowed_; }

  // Forgets the rows that this poll did not read.
  void end_poll() {
    last_ = std::exchange(current_, {});
    // Of a row that was read twice, the later entry comes first.
    std::ranges::reverse(last_);
    std::ranges::stable_sort(last_, {}, &Entry::id);
  }

 private:
  Entry* find(uint64_t id) {
    const auto found = std::ranges::lower_bound(last_, id, {}, &Entry::id);
    return found != last_.end() && found->id == id ? &*found : nullptr;
  }

  std::deque<Entry> last_;  // By id.
  std::deque<Entry> current_;
  size_t capacity_ = 0;
  bool overflowed_ = false;
};

}  // namespace tailrace::polling
