// The server sends a commit to its replicas before queries can see it. The end of the binlog also moves early, so it
// does not tell when a commit is visible. A Barrier uses the signs that do tell, and needs no extra grant.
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
  // True if the server offers no such sign. Each read must then lock its rows, and so waits for their commits.
  bool needs_locking_reads() const { return way_ == Way::locking_reads; }

 private:
  enum class Way { snapshot_position, owned_gtids, committing_threads, locking_reads };
  // Transactions, each named by its GTID, its xid or its statement.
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
  Names idle_;  // Long-open transactions that have no commit in the binlog before `idle_until_`.
  binlog::Position idle_until_;
};

}  // namespace tailrace::mysql
