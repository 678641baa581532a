#pragma once

#include <set>

#include "lib/source/postgres/connection.hpp"

namespace tailrace::postgres {

// A commit is in the log before queries see it, for as long as it waits for a synchronous standby. A read that such a
// commit causes would return the old row. So the feed holds each transaction back until a snapshot includes it.
class Visibility {
 public:
  Visibility(Connection& connection, std::stop_token stop) : connection_{connection}, stop_{std::move(stop)} {}

  // Goes by the last snapshot, so that a backlog costs few queries.
  bool is_known_visible(uint32_t xid) const;
  // Throws Outage if it takes long.
  void await(uint32_t xid);

 private:
  void take_snapshot();

  Connection& connection_;
  const std::stop_token stop_;
  std::optional<uint32_t> first_unfinished_;  // No transaction from this one on had ended.
  std::set<uint32_t> running_;
};

}  // namespace tailrace::postgres
