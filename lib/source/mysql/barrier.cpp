#include "lib/source/mysql/barrier.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "lib/base/log.hpp"
#include "lib/base/wait.hpp"
#include "lib/source/mysql/log.hpp"
#include "protocol/binlog/layout.hpp"

namespace tailrace::mysql {
namespace {

constexpr auto kLongestWait = 20s;
// A transaction that takes longer than this to finish is more likely open than committing.
constexpr auto kLongestUsualCommit = 1s;

// Lists the statements that are in any state that a commit can be in. All of these states are short.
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

// The variable has the form uuid:1#thread:2#thread,uuid:tag:1#thread.
std::set<std::string> owned_gtids(Session& session) {
  std::set<std::string> gtids;
  std::istringstream entries{session.variable("gtid_owned")};
  for (std::string entry; std::getline(entries, entry, ',');) {
    std::istringstream parts{entry};
    std::string origin;
    for (std::string part; std::getline(parts, part, ':');) {
      if (const size_t thread = part.find('#'); thread != std::string::npos) {
        gtids.insert(GtidSet::parse(origin + part.substr(0, thread)).text());
      } else {
        origin += part + ':';
      }
    }
  }
  return gtids;
}

std::set<std::string> prepared_xids(Session& session) {
  std::set<std::string> xids;
  for (const auto& row : session.query("XA RECOVER")) {
    xids.insert(binlog::xid_text(row.at(3).value_or(""), std::stoul(row.at(1).value_or("0")),
                                 std::stoll(row.at(0).value_or("0"))));
  }
  return xids;
}

bool can_list_committing_threads(Session& session) try {
  // performance_schema may be turned off, or this user may have no access to it.
  return !session
              .query(
                  "SELECT 1 FROM information_schema.tables WHERE table_schema = 'performance_schema' AND "
                  "table_name = 'threads'")
              .empty() &&
         !session
              .query(fmt::format("(SELECT '' FROM performance_schema.threads LIMIT 1) UNION ({})", kCommittingThreads))
              .empty();
} catch (const SetupError&) {
  return false;
}

void keep_only(std::set<std::string>& names, const std::set<std::string>& kept) {
  std::erase_if(names, [&](const std::string& name) { return !kept.contains(name); });
}

// Notes which of some open transactions have their commit in the binlog.
struct CommitSearch final : binlog::Handler {
  explicit CommitSearch(const std::set<std::string>& names) : open{names} {}

  void begin(const binlog::Group& group) override {
    logged.erase(group.xid);  // A new transaction has reused the xid of a finished one.
    if (!group.gtid) return;
    GtidSet one;
    one.add(*group.gtid);
    note(one.text());
  }
  void xa_outcome(std::string_view xid, bool /*committed*/) override { note(std::string{xid}); }
  void note(const std::string& name) {
    if (open.contains(name)) logged.insert(name);
  }

  const std::set<std::string>& open;
  std::set<std::string> logged;
};

}  // namespace

Barrier::Barrier(Session& session, std::stop_token stop) : session_{session}, stop_{std::move(stop)}, way_{choose()} {}

Barrier::Way Barrier::choose() {
  if (session_.mariadb()) return Way::snapshot_position;
  if (session_.variable("gtid_mode") == "ON") return Way::owned_gtids;
  if (can_list_committing_threads(session_)) return Way::committing_threads;
  // A read that waits for one lock still holds its other locks, so it should give up soon and try again.
  session_.query("SET innodb_lock_wait_timeout = 1");
  static std::once_flag said;
  std::call_once(said, [&] {
    log::info(
        "reads take short shared row locks; GTIDs, or GRANT SELECT ON performance_schema.* TO '{}', would spare them",
        session_.source().user);
  });
  return Way::locking_reads;
}

void Barrier::pass() {
  switch (way_) {
    case Way::snapshot_position: await_snapshot_position(); return await_logged();
    case Way::owned_gtids: return await_logged();
    case Way::committing_threads: return await_finished(unfinished());
    case Way::locking_reads: return;
  }
}

// The result includes every commit that is logged but not yet visible.
Barrier::Names Barrier::unfinished() {
  // An XA COMMIT moves the snapshot position before it is visible, but stays listed as prepared until it is.
  if (way_ == Way::snapshot_position) return prepared_xids(session_);
  // A transaction owns its GTID from before it is logged until it is visible.
  if (way_ == Way::owned_gtids) return owned_gtids(session_);
  Names statements;
  for (const auto& row : session_.query(kCommittingThreads)) statements.insert(row.at(0).value_or(""));
  return statements;
}

void Barrier::await_snapshot_position() {
  const Rows status = session_.binlog_status();
  if (status.empty()) return;
  const Position logged{status[0].at(0).value_or(""), std::stoull(status[0].at(1).value_or("0"))};
  wait_for(
      [&] {
        const Rows rows = session_.query("SHOW STATUS LIKE 'binlog_snapshot_%'");
        return Position{rows.at(0).at(1).value_or(""), std::stoull(rows.at(1).at(1).value_or("0"))} >= logged;
      },
      stop_);
}

void Barrier::await_finished(Names awaited) {
  if (awaited.empty()) return;
  wait_for(
      [&] {
        keep_only(awaited, unfinished());
        return awaited.empty();
      },
      stop_);
}

// A prepared transaction, or one that set gtid_next, may stay open for hours. So if a transaction does not finish soon,
// this keeps waiting only if its commit is in the binlog.
void Barrier::await_logged() {
  Names open = unfinished();
  if (open.empty() || session_.binlog_status().empty()) return idle_.clear();
  const Position end = Log{session_}.end();
  const auto deadline = Clock::now() + kLongestUsualCommit;
  poll_until(
      [&] {
        keep_only(open, unfinished());
        return std::ranges::includes(idle_, open) || Clock::now() > deadline;
      },
      stop_);
  const Names logged = open.empty() ? Names{} : logged_among(open, end);
  idle_ = std::move(open);
  idle_until_ = end;
  for (const std::string& name : logged) idle_.erase(name);
  await_finished(logged);
}

Barrier::Names Barrier::logged_among(const Names& open, const Position& end) {
  DumpStart start{idle_until_};
  if (way_ == Way::owned_gtids && !std::ranges::includes(idle_, open)) {
    start = {.after = Log{session_}.executed()};
  } else if (idle_.empty() || idle_until_ == end) {
    // MariaDB cannot be asked which transactions are logged but not executed. However, once the snapshot position has
    // passed an XA COMMIT, nothing delays it. So one that has taken longer than a usual commit was not logged.
    return {};
  }
  CommitSearch search{open};
  // The server sends the end of its log only once that is on disk.
  wait_for(
      [&] {
        EventStream stream{session_.server(), start, std::nullopt, search, stop_};
        while (stream.decoder().position() < end && stream.advance()) {
        }
        return stream.decoder().position() >= end;
      },
      stop_);
  return std::move(search.logged);
}

}  // namespace tailrace::mysql
