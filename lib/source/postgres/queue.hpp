#pragma once

#include <deque>
#include <set>

#include "lib/source/postgres/queue_reader.hpp"
#include "protocol/schema.hpp"

namespace tailrace::postgres {

// The table that the triggers fill, as one session reads it.
//
// Ids are assigned before the commit, so a lower id can appear at any time, and no id can serve as a position. Instead,
// an entry is *held* from when it is read until it is removed, and each pass reads all entries that are not held.
class Queue {
 public:
  struct Entry {
    TableName table;
    std::string_view old_keys;  // JSON objects of texts; empty for none.
    std::string_view new_keys;
    std::chrono::microseconds age;
  };

  // Makes `state` the reader for the config's sink, or throws SetupError if another state is reading. With no state, it
  // only observes the queue and removes nothing.
  Queue(Connection& connection, const Config& config, std::optional<uint32_t> state, const std::stop_token& stop);

  // Changes whenever entries may have been lost to this state: the queue was created again, or had another reader.
  const std::string& reader_epoch() const { return reader_epoch_; }

  // A pass covers all that is committed when it begins.
  void begin_pass();
  bool is_in_pass() const { return cursor_ < pass_end_; }
  // Reads the pass's next page. Unless it is empty, this calls `on_read`, gives each entry, and calls `publish`. The
  // entries are held until the result of `publish` is given to release().
  void read_page(const std::function<void()>& on_read, const std::function<void(const Entry&)>& on_entry,
                 const std::function<uint64_t()>& publish);
  // Removes the entries of all pages whose position was published under this number or a lower one.
  void release(uint64_t position);

  bool holds_any() const { return !held_.empty(); }
  bool is_full() const;

 private:
  struct Page {
    uint64_t position = 0;
    std::vector<int64_t> ids;
  };

  std::vector<std::string> unheld_ranges() const;
  void forget_oldest_page();

  Connection& connection_;
  const bool is_read_only_;
  const QueueReader reader_;
  std::string reader_epoch_;
  std::deque<Page> pages_;
  std::set<int64_t> held_;
  int64_t floor_ = 0;  // Passes begin above it.
  int64_t cursor_ = 0;
  int64_t pass_end_ = 0;
};

// Returns an error if the queue cannot be read, or if its entries are many or old.
std::optional<SetupError> queue_problem(Connection& connection, const Config& config);

}  // namespace tailrace::postgres
