#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>
#include "lib/source/row_scanner.hpp"

namespace tailrace::polling {

// Remembers a digest of each row from the last poll, so that the next poll can skip unchanged rows. When it is full, it
// forgets the rows that were read first. That is harmless: they are sent again.
class Digests {
 public:
  using Entry = RowScanner::Digest;

  void set_capacity(size_t rows) { capacity_ = rows; }

  bool knows(const Entry& entry) {
    const Entry* known = find(entry.id);
    return known != nullptr && known->content == entry.content;
  }

  // Call it once the row is in the index, or on its way there.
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
    // If a row was read twice, its later entry must come first.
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
