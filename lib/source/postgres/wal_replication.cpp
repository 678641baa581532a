#include "lib/source/postgres/wal_replication.hpp"

#include <fmt/core.h>

#include "lib/source/postgres/wal.hpp"

namespace tailrace::postgres {
namespace {

std::string first_value(Connection& connection, const std::string& sql) { return connection.query(sql).at(0).at(0); }

}  // namespace

std::string WalReplication::position_of(Session& source) {
  if (first_value(source.connection(), "SELECT pg_is_in_recovery()") == "t")
    throw SetupError{"source.url leads to a standby", "point it at the primary, and source.read_url at the standby"};
  return pgoutput::lsn_text(end_of_log(source.connection()));
}

WalReplication::WalReplication(const SourceConfig& config, Session& standby, Session& source,
                               const std::stop_token& /*stop*/)
    : Replication{config}, standby_{standby.connection()} {
  const std::string identifier = "SELECT system_identifier FROM pg_control_system()";
  if (first_value(standby_, identifier) != first_value(source.connection(), identifier))
    throw stranger("it has another system identifier");
  // The name of a log file starts with its timeline.
  const std::string file = first_value(source.connection(), "SELECT pg_walfile_name(pg_current_wal_lsn())");
  timeline_ = std::stoull(file.substr(0, 8), nullptr, 16);
  has_reached("0/0");
}

// After a failover, the same place on another timeline holds other commits. Only a user with pg_read_all_stats sees the
// receiver's timeline. The other two are from the control file, and may be old.
bool WalReplication::is_on_timeline() {
  if (was_on_timeline_) return true;
  const uint64_t timeline = std::stoull(first_value(
      standby_,
      "SELECT greatest(timeline_id, min_recovery_end_timeline, "
      "(SELECT received_tli FROM pg_stat_wal_receiver)) FROM pg_control_checkpoint(), pg_control_recovery()"));
  if (timeline > timeline_)
    throw stranger(fmt::format("it is on timeline {}, and the source on {}", timeline, timeline_));
  was_on_timeline_ = timeline == timeline_;
  return was_on_timeline_;
}

bool WalReplication::has_reached(const std::string& position) {
  const auto row = standby_.query("SELECT pg_is_in_recovery(), pg_last_wal_replay_lsn() >= $1", {position}).at(0);
  if (row.at(0) != "t") throw stranger("it is not a standby, and may have been promoted");
  return is_on_timeline() && row.at(1) == "t";
}

std::string WalReplication::obstacle() {
  if (!was_on_timeline_) {
    return fmt::format("it does not show that it follows timeline {}; if it does, GRANT pg_read_all_stats to this user",
                       timeline_);
  }
  const auto row = standby_.query("SELECT pg_is_wal_replay_paused(), EXISTS (SELECT FROM pg_stat_wal_receiver)").at(0);
  if (row.at(0) == "t") return "its replay is paused";
  return row.at(1) == "t" ? "" : "it is not streaming";
}

}  // namespace tailrace::postgres
