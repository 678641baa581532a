#pragma once

#include <deque>
#include <set>

#include "lib/source/postgres/connection.hpp"
#include "protocol/schema.hpp"

namespace tailrace::postgres {

// The table that the triggers fill, as one session reads it.
//
// Ids are drawn before commits, so a lower one can appear at any time. Hence there is no position: an entry is held
// from when it is read until it is removed, and each pass reads all that is not held.
class Queue {
 public:
  struct Entry {
    TableName table;
    std::string_view old_keys;  // JSON objects of texts; empty for none.
    std::string_view new_keys;
    std::chrono::microseconds age;
  };

  // Makes `state` the queue's reader, or throws SetupError while another one is. With no state it only looks on.
  Queue(Connection& connection, std::optional<uint32_t> state, const std::stop_token& stop);

  // Changes whenever entries may have gone anywhere but to this state.
  const std::string& tenure() const { return tenure_; }

  // A pass covers all that is committed when it begins.
  void begin_pass();
  bool is_in_pass() const { return cursor_ < pass_end_; }
  // Reads the pass's next page, and holds its entries until the mark that `publish` then gives is released.
  void read_page(const std::function<void(const Entry&)>& on_entry, const std::function<uint64_t()>& publish);
  // Removes the entries of all marks up to this one.
  void release(uint64_t mark);

  bool holds_any() const { return !held_.empty(); }
  bool is_full() const;

 private:
  struct Page {
    uint64_t mark = 0;
    std::vector<int64_t> ids;
  };

  bool claim(uint32_t state);
  std::vector<std::string> unheld_ranges() const;
  void forget_oldest_page();

  Connection& connection_;
  const bool looks_on_;
  std::string tenure_;
  std::deque<Page> pages_;
  std::set<int64_t> held_;
  int64_t floor_ = 0;  // Passes begin above it.
  int64_t cursor_ = 0;
  int64_t pass_end_ = 0;
};

// Says so if the queue cannot be read, or if entries wait in it for long.
std::optional<SetupError> queue_problem(Connection& connection);

}  // namespace tailrace::postgres
