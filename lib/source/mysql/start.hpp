// Where in the binlog a run starts and ends.
#pragma once

#include <variant>

#include "lib/source/mysql/log.hpp"
#include "lib/source/mysql/position.hpp"

namespace tailrace::mysql {

// A place as the command line names it.
struct Place {
  struct End {};
  using Time = std::chrono::system_clock::time_point;

  // `flag` is for messages. Throws SetupError.
  static Place parse(const std::string& text, std::string_view flag);

  std::string text;
  std::variant<End, Position, GtidSet, Time> where;
};

Place::Time commit_time(const binlog::Group& group);

struct Start {
  DumpStart dump;
  std::optional<GtidSet> gtids;  // All transactions before the start, if they are known.
  uint32_t file_created = 0;
  bool continues = false;  // The start is the stored position, so the stored schemas apply.
  std::string gap;         // Why changes before the start may have been missed.
};

// Starts at the stored position if this server has it, by file and offset or else by GTID. Otherwise it starts at the
// end of the log, and sets `gap`.
Start resume(Session& session, const std::optional<LogPosition>& stored, const std::stop_token& stop);
// Throws SetupError for a place that the server does not have.
Start start_at(Session& session, const Place& place, const std::optional<LogPosition>& stored,
               const std::stop_token& stop);

}  // namespace tailrace::mysql
