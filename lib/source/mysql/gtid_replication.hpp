#pragma once

#include "lib/source/mysql/replica_status.hpp"
#include "lib/source/replication.hpp"

namespace tailrace::mysql {

// A replica of MySQL or MariaDB. A position is a GTID set.
class GtidReplication final : public Replication {
 public:
  using Session = mysql::Session;

  // Covers every commit in the source's binlog. Throws SetupError if the source has no GTIDs.
  static std::string position_of(Session& source);

  GtidReplication(const SourceConfig& config, Session& replica, Session& source, const std::stop_token& stop);

  bool has_reached(const std::string& position) override;
  void require_replicated(const TableName& table) override;

 private:
  std::string obstacle() override;
  // Each returns the transactions that the replica has and the source lacks.
  std::string prove_mysql(Session& source);
  std::string prove_mariadb(Session& source, const std::stop_token& stop);

  Session& replica_;
  const std::string source_id_;
  const ReplicaStatus status_;
};

}  // namespace tailrace::mysql
