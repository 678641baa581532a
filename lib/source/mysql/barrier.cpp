// The server sends a commit to its replicas before it lets queries see it. The end of the binlog does not tell when
// they do, as it moves early too. These are the ways that do tell, with no more than our three grants.
#include <algorithm>
#include <sstream>

#include "lib/base/log.hpp"
#include "lib/base/wait.hpp"
#include "lib/source/mysql/session.hpp"
#include "protocol/binlog/position.hpp"

namespace tailrace::mysql {
namespace {

constexpr auto kLongestWait = 20s;

// Statements in any state that a commit can be in. All of these states are short.
constexpr auto kCommittingThreads =
    "SELECT CONCAT(t.thread_id, '.', COALESCE(MAX(s.event_id), 0)) FROM performance_schema.threads t "
    "LEFT JOIN performance_schema.events_statements_current s ON s.thread_id = t.thread_id "
    "WHERE t.processlist_id <> CONNECTION_ID() AND t.processlist_command NOT IN ('Sleep', 'Daemon', 'Binlog Dump', "
    "'Binlog Dump GTID') AND (t.processlist_state IN ('starting', 'init', 'query end', 'end', 'closing tables', "
    "'checking permissions', 'Opening tables', 'Reading event from the relay log') OR t.processlist_state LIKE "
    "'%commit%' "
    "OR t.processlist_state LIKE '%semi-sync%') GROUP BY t.thread_id";

void wait_for(const std::function<bool()>& visible, const std::stop_token& stop) {
  const auto deadline = Clock::now() + kLongestWait;
  poll_until(
      [&] {
        if (Clock::now() > deadline)
          throw Outage{"a commit is in the binlog, but the server does not let queries see it yet"};
        return visible();
      },
      stop);
}

}  // namespace

Session::Barrier Session::choose_barrier() {
  if (mariadb()) return Barrier::snapshot_position;
  if (variable("gtid_mode") == "ON") return Barrier::owned_gtids;
  try {
    // It may be off, or closed to this user.
    if (!connection_.query("SELECT 1 FROM performance_schema.threads LIMIT 1").empty()) {
      connection_.query(kCommittingThreads);
      return Barrier::committing_threads;
    }
  } catch (const ServerError&) {
  }
  // A read that waits for a lock holds others meanwhile, so it had better give up and try again.
  query("SET innodb_lock_wait_timeout = 1");
  static std::once_flag said;
  std::call_once(said, [&] {
    log::info(
        "reads take short shared row locks; GTIDs, or GRANT SELECT ON performance_schema.* TO '{}', would spare them",
        source_.user);
  });
  return Barrier::locking_reads;
}

void Session::await_commits() {
  if (source_.mode != SourceConfig::Mode::binlog) return;
  if (!barrier_) barrier_ = choose_barrier();
  switch (*barrier_) {
    case Barrier::snapshot_position: return await_snapshot_position();
    case Barrier::owned_gtids:
      // A transaction owns its GTID from before it is logged until it is visible. They come as uuid:1#thread:2#thread.
      return await_gone([&] {
        std::string owned = variable("gtid_owned");
        std::ranges::replace(owned, ',', ':');
        std::istringstream parts{owned};
        std::vector<std::string> gtids;
        for (std::string part; std::getline(parts, part, ':');) {
          if (part.find('#') != std::string::npos) gtids.push_back(part);
        }
        return gtids;
      });
    case Barrier::committing_threads:
      return await_gone([&] {
        std::vector<std::string> statements;
        for (const auto& row : query(kCommittingThreads)) statements.push_back(row.at(0).value_or(""));
        return statements;
      });
    // Each read then waits for the commits that hold its rows.
    case Barrier::locking_reads: return;
  }
}

void Session::await_gone(const std::function<std::vector<std::string>()>& in_flight) {
  auto awaited = in_flight();
  if (awaited.empty()) return;
  wait_for(
      [&] {
        const auto now = in_flight();
        std::erase_if(awaited, [&](const std::string& one) { return std::ranges::count(now, one) == 0; });
        return awaited.empty();
      },
      stop_);
}

void Session::await_snapshot_position() {
  const auto end = [&] {
    const Rows status = binlog_status();
    return status.empty() ? binlog::Position{}
                          : binlog::Position{status[0].at(0).value_or(""), std::stoull(status[0].at(1).value_or("0"))};
  };
  const binlog::Position logged = end();
  wait_for(
      [&] {
        const Rows rows = query("SHOW STATUS LIKE 'binlog_snapshot_%'");
        return binlog::Position{rows.at(0).at(1).value_or(""), std::stoull(rows.at(1).at(1).value_or("0"))} >= logged;
      },
      stop_);
}

}  // namespace tailrace::mysql
