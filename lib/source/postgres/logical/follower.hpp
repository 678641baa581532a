#pragma once

#include <deque>

#include "lib/source/postgres/definitions.hpp"
#include "lib/source/postgres/logical/log_stream.hpp"
#include "lib/source/postgres/logical/position.hpp"
#include "lib/source/postgres/logical/row_mapper.hpp"
#include "lib/source/postgres/logical/visibility.hpp"

namespace tailrace::postgres {

// Follows a started stream for as long as its connection lasts. It hands over the changes, publishes positions, and
// confirms the saved ones to the server.
class Follower {
 public:
  // `start` has a slot. Tables that lack a signature in it are reconciled. `was_open` is as for Definitions.
  Follower(Session& session, LogStream& stream, Receiver& receiver, WalMarker& marker, Health& health,
           SlotPosition start, bool was_open, const std::stop_token& stop);

  // Takes messages for a moment, and returns between two transactions.
  void advance();
  // Notices the DDL so far, and returns a place after every commit so far. Until there, it publishes with no delay.
  Lsn aim_at_end();
  Lsn published() const { return published_; }
  // Waits until the last position is saved, and confirms it.
  void confirm_all();

 private:
  Capture capture();
  void adopt(std::shared_ptr<const Signatures> signatures);
  void take(const pgoutput::Begin& begin);
  void take(const pgoutput::Commit& commit);
  void take(const pgoutput::Keepalive& keepalive);
  void take(const pgoutput::Ignored& /*ignored*/) {}
  void take(const auto& message) {
    marker_.include(commit_);
    rows_.take(message);
  }
  void publish();
  void report(bool wants_reply);

  Session& session_;
  LogStream& stream_;
  Receiver& receiver_;
  WalMarker& marker_;
  Health& health_;
  const std::stop_token stop_;
  SlotPosition position_;
  SlotPlace& place_ = position_.slot.value();
  Visibility visibility_{session_.connection(), stop_};
  RowMapper rows_{receiver_};
  std::chrono::microseconds clock_offset_;
  std::set<std::string> warned_;
  std::deque<std::pair<uint64_t, Lsn>> unsaved_;  // By the number that publishing gave them.
  Lsn commit_ = 0;                                // Of the open transaction.
  Lsn published_ = 0;
  Lsn confirmed_ = 0;
  Lsn aim_ = 0;
  bool has_unpublished_commit_ = false;
  Clock::time_point next_look_;
  Clock::time_point next_report_;
  Definitions definitions_;  // Its constructor calls back, so it comes last.
};

}  // namespace tailrace::postgres
