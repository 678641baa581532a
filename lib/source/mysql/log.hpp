#pragma once

#include "lib/base/errors.hpp"
#include "lib/source/mysql/position.hpp"
#include "lib/source/mysql/read_ahead.hpp"
#include "lib/source/mysql/session.hpp"
#include "protocol/binlog/stream.hpp"

namespace tailrace::mysql {

using binlog::GtidSet;
using binlog::Position;

inline constexpr uint32_t kFirstEvent = 4;  // Its offset in each file.

// Where a binlog stream begins: after the transactions in `after` if that is set, and otherwise at `position`.
struct DumpStart {
  Position position;
  std::optional<GtidSet> after;
};

// The server does not have, or cannot read, the part of its log that was asked for.
class LogMissing : public Outage {
 public:
  using Outage::Outage;
};

// A connection that the server sends its binlog on.
class EventStream {
 public:
  // With a `server_id`, it registers as a replica and waits for new events. Without one, it ends at the end of the log.
  EventStream(const Server& server, const DumpStart& start, std::optional<uint32_t> server_id, binlog::Handler& handler,
              const std::stop_token& stop);

  // Passes the next event to the handler. Returns false at the end.
  bool advance();
  bool would_wait() { return !events_.event_buffered(); }
  const binlog::Decoder& decoder() const { return decoder_; }

 private:
  [[noreturn]] void explain(const ServerError& refusal) const;

  const SourceConfig& source_;
  ReadAhead events_;
  binlog::Decoder decoder_;
};

// Asks a server about its binlog.
class Log {
 public:
  explicit Log(Session& session) : session_{session} {}

  // Returns an error for each setting that makes the binlog unusable.
  std::vector<SetupError> problems();
  // Returns an error for each setting that keeps these tables out of the log, which would look like an idle source.
  std::vector<SetupError> filtered_databases(const std::set<TableName>& tables);
  // Returns a warning for each setting under which some changes may go unlogged, depending on how they are made.
  std::vector<SetupError> warnings();
  // Warns if the server is a replica that does not log what it replicates. That may be harmless: the tables may be
  // written here, or the server may have been promoted long ago.
  std::optional<SetupError> unlogged_replication();
  // Identifies the server whose files and offsets a checkpoint holds. Unlike Session::identity(), it stays the same
  // after a move to another host.
  std::string identity();
  Position end();
  // Each file with its size, oldest first.
  std::vector<Position> files();
  // Returns nothing if the server's transactions have no GTIDs.
  std::optional<GtidSet> executed();

 private:
  struct Filter {
    bool lists_logged = false;
    std::string databases;

    const char* option() const { return lists_logged ? "binlog-do-db" : "binlog-ignore-db"; }
  };

  Filter filter();

  Session& session_;
};

}  // namespace tailrace::mysql
