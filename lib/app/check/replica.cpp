// Checks the replica that `read_url` names.
#include <fmt/core.h>

#include "lib/app/check/inspection.hpp"
#include "lib/source/clauses.hpp"
#include "lib/source/mysql/gtid_replication.hpp"
#include "lib/source/postgres/wal_replication.hpp"

namespace tailrace::check {
namespace {

void check_copy(Database& replica, Replication& replication, const TableName& table, bool is_caught_up) {
  replication.require_replicated(table);
  if (replica.describe(table)) {
    about_replica([&] { replica.select(select_first(replica, "*", replica.relation(table) + " t", 0), [](Row) {}); });
  } else if (is_caught_up) {
    throw replication.missing(table);
  }
}

template <typename Kind>
void check_replica_of_kind(const Inspection& inspection, Report& report) {
  using Session = typename Kind::Session;
  const SourceConfig& config = *inspection.config.source.replica;
  Session source{inspection.config.source, inspection.stop};
  const std::string position = Kind::position_of(source);
  const auto replica = about_replica([&] { return std::make_unique<Session>(config, inspection.stop); });
  if (replica->identity() == source.identity())
    return report.warning("source.read_url leads to the source itself", "to spare the source, point it at a replica");

  Kind replication{config, *replica, source, inspection.stop};
  report.fine(fmt::format("{} is a replica of the source, and tables are read there", config.address()));
  for (const SetupError& doubt : replication.doubts()) report.warning(doubt);
  const bool is_caught_up = replication.reaches(position, Replication::kLongestUsualLag, inspection.stop);
  if (!is_caught_up) report.warning(replication.describe_lag(), "see to its replication, or remove source.read_url");
  for (const auto& entry : inspection.tables) {
    if (!entry.second->derivation)
      report.attempt([&] { check_copy(*replica, replication, entry.first, is_caught_up); });
  }
}

}  // namespace

void check_replica(const Inspection& inspection, Report& report) {
  const SourceConfig& source = inspection.config.source;
  if (!source.replica) return;
  if (source.vendor == SourceConfig::Vendor::postgresql)
    return check_replica_of_kind<postgres::WalReplication>(inspection, report);
  check_replica_of_kind<mysql::GtidReplication>(inspection, report);
}

}  // namespace tailrace::check
