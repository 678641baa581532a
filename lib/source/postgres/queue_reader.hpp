#pragma once

#include "lib/source/postgres/connection.hpp"

namespace tailrace::postgres {

// One sink's claim on the queue, and its share of the entries.
//
// A queue that is *shared* has a row in tailrace.reader for each sink. The first reader to be done with an entry moves
// it from tailrace.queue to tailrace.owed, once for each other reader. So no reader scans what a slow one has left.
class QueueReader {
 public:
  // Throws SetupError if the config has several sinks, and the queue is not shared.
  QueueReader(Connection& connection, const Config& config);

  // Returns false while another state is reading. Sinks that the config does not have lose their claim and entries.
  bool claim(uint32_t state) const;
  // See Queue::reader_epoch.
  std::string epoch() const;
  // `ids` is an SQL array. It does nothing if the claim was lost.
  void remove(const std::string& ids) const;

  // SQL: the relation of this sink's entries, and the condition that this session has the claim.
  std::string entries() const;
  std::string is_ours() const;

 private:
  std::string is_own_row() const { return is_shared_ ? "sink = " + sink_ : "true"; }

  Connection& connection_;
  const std::string sink_;  // These two are quoted.
  const std::string all_sinks_;
  const bool is_shared_;
};

// Makes an installed queue a shared one. It can safely be run again.
std::string sharing_script(const std::string& reading_role);

}  // namespace tailrace::postgres
