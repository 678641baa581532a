// The server sends a commit to its replicas before it lets queries see it. The end of the binlog does not tell when
// they do, as it moves early too. These are the ways that do tell, with no more than our three grants.
#pragma once

#include <set>
#include <stop_token>
#include <string>

#include "protocol/binlog/position.hpp"

namespace tailrace::mysql {

class Session;

class Barrier {
 public:
  // Chooses the way that suits the server.
  Barrier(Session& session, std::stop_token stop);

  // Waits until queries see every commit that is in the binlog by now.
  void pass();
  // Where there is no way, each read has to wait for the commits that hold its rows.
  bool needs_locking_reads() const { return way_ == Way::locking_reads; }

 private:
  enum class Way { snapshot_position, owned_gtids, committing_threads, locking_reads };
  // Transactions, each by its GTID, its xid or its statement.
  using Names = std::set<std::string>;

  Way choose();
  Names unfinished();
  void await_snapshot_position();
  void await_finished(Names awaited);
  void await_logged();
  Names logged_among(const Names& open, const binlog::Position& end);

  Session& session_;
  const std::stop_token stop_;
  const Way way_;
  Names idle_;  // Open for long, with no commit in the binlog before `idle_until_`.
  binlog::Position idle_until_;
};

}  // namespace tailrace::mysql
