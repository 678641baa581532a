#pragma once

#include "lib/source/postgres/logical/slot.hpp"

namespace tailrace::postgres {

// The server cannot send a change, and would fail at it on each try.
class Undecodable : public Outage {
 public:
  using Outage::Outage;
};

// The replication connection, on which the server sends a slot's changes.
class LogStream {
 public:
  // The server lists the connection under `reader_name`.
  LogStream(const SourceConfig& source, const std::string& reader_name, const std::stop_token& stop);

  const std::string& pid() const { return pid_; }
  // The cluster and its timeline, which changes with a failover or a recovery to an earlier point.
  const std::string& history() const { return history_; }
  // The server's log is flushed at least up to here.
  Lsn flushed() const { return flushed_; }

  // Makes a copy of the slot that goes with this connection, and returns its name.
  std::string copy_slot(const std::string& slot);
  void start(const std::string& slot, const std::string& publication, Lsn from);
  // Returns nothing if no whole message has come within `longest`. The message lasts until the next call.
  std::optional<pgoutput::Message> next(Clock::duration longest);
  bool is_in_transaction() const { return decoder_.is_in_transaction(); }
  // The server ends a stream that sends no such report for 30 s.
  void report(Lsn received, Lsn confirmed, bool wants_reply);
  // Returns once the server has taken in the last report, and has let go of the slot.
  void finish();

 private:
  const std::string address_;
  Connection connection_;
  std::string pid_;
  std::string history_;
  Lsn flushed_ = 0;
  std::string copy_;
  pgoutput::Decoder decoder_;
  Connection::CopyData data_;
  Clock::duration silence_{};
};

}  // namespace tailrace::postgres
