#pragma once

#include "lib/source/mysql/log.hpp"

namespace tailrace::mysql {

// Passes over row changes in the binlog without receiving them, by having the server list its events.
//
// It passes only events that certainly hold no statement, and stops at any other. It also stops where events are small,
// since a list of those is no shorter than the binlog.
class RowSkipper {
 public:
  // Older servers and MariaDB may block commits while they list events.
  static bool suits(const Session& session) { return !session.mariadb() && session.version() >= 80000; }

  RowSkipper(const Server& server, Position start, const std::stop_token& stop);

  // Passes some more events. Do not call it once it has stopped.
  void advance();
  bool has_stopped() const { return has_stopped_; }
  // There is no statement between the start and here.
  const Position& position() const { return position_; }
  // The last place up to position() from which a stream can start.
  const Position& boundary() const { return boundary_; }

 private:
  bool pass(Row event);

  Connection connection_;
  Position position_;
  Position boundary_;
  bool has_passed_boundary_ = false;
  bool has_stopped_ = false;
};

}  // namespace tailrace::mysql
