#include "lib/source/mysql/gtid_replication.hpp"

#include <fmt/format.h>

#include "lib/source/mysql/log.hpp"
#include "protocol/sql/quote.hpp"

namespace tailrace::mysql {
namespace {

const std::string kSharesNothing = "it has applied none of the source's transactions";

// Returns those of MariaDB's GTIDs that the server has not seen. Its state has the last one of each domain and server.
std::vector<std::string> unknown_to(Session& server, std::vector<std::string> gtids) {
  const auto origin = [](const std::string& gtid) { return gtid.substr(0, gtid.rfind('-')); };
  const auto lasts = items_of(server.variable("gtid_binlog_state") + "," + server.variable("gtid_slave_pos"));
  for (const std::string& last : lasts) {
    std::erase_if(gtids, [&](const std::string& gtid) {
      return origin(gtid) == origin(last) && GtidSet::parse(last).contains(GtidSet::parse(gtid));
    });
  }
  return gtids;
}

std::string domain_of(const std::string& gtid) { return gtid.substr(0, gtid.find('-')); }

}  // namespace

std::string GtidReplication::position_of(Session& source) {
  if (!Log{source}.executed()) {
    throw SetupError{fmt::format("source.read_url needs GTIDs, and {} has gtid_mode={}", source.source().address(),
                                 source.variable("gtid_mode")),
                     "set gtid_mode=ON on the source and its replicas, or remove source.read_url"};
  }
  // MySQL adds a GTID to its set only once the commit is visible.
  source.await_commits();
  return Log{source}.executed().value_or(GtidSet{}).text();
}

GtidReplication::GtidReplication(const SourceConfig& config, Session& replica, Session& source,
                                 const std::stop_token& stop)
    : Replication{config},
      replica_{replica},
      source_id_{source.variable(source.mariadb() ? "server_id" : "server_uuid")},
      status_{replica, source_id_} {
  if (replica.mariadb() != source.mariadb()) throw stranger("one is MySQL and the other MariaDB, whose GTIDs differ");
  if (const std::string errant = replica.mariadb() ? prove_mariadb(source, stop) : prove_mysql(source);
      !errant.empty()) {
    doubts_.push_back(fault(fmt::format("has transactions that the source lacks ({})", errant),
                            "if they changed a table that a rule reads, rebuild the replica and run `tailrace verify "
                            "--repair`"));
  }
  if (!status_.shows_filters()) {
    doubts_.push_back(fault("does not show this user whether it filters what it replicates",
                            fmt::format("run GRANT REPLICATION CLIENT ON *.* TO '{}'", config.user)));
  }
}

// The replica is asked first, so that the source has all that it sent there.
std::string GtidReplication::prove_mysql(Session& source) {
  const GtidSet applied = GtidSet::parse(replica_.variable("gtid_executed"));
  source.await_commits();
  const Rows rows =
      source.query(fmt::format("SELECT GTID_SUBTRACT({}, @@global.gtid_executed)", sql::text_literal(applied.text())));
  const GtidSet extra = GtidSet::parse(rows.at(0).at(0).value_or(""));
  if (extra == applied && !status_.follows_source()) throw stranger(kSharesNothing);
  // The source will give those GTIDs to other transactions, which the replica would then seem to have.
  if (extra.text().find(source_id_) != std::string::npos)
    throw stranger("it has transactions that the source has lost, as by a reset or a restore");
  return extra.text();
}

// MariaDB's GTIDs are only numbers, so each is looked up in the source's history.
std::string GtidReplication::prove_mariadb(Session& source, const std::stop_token& stop) {
  const auto logged = items_of(replica_.variable("gtid_binlog_state"));
  auto applied = items_of(replica_.variable("gtid_slave_pos"));
  const auto ends = items_of(source.variable("gtid_binlog_pos"));
  std::erase_if(applied,
                [&](const std::string& gtid) { return std::ranges::count(ends, domain_of(gtid), domain_of) == 0; });
  if (applied.empty() && !status_.follows_source()) throw stranger(kSharesNothing);
  // The source may itself be a replica, and a little behind this one.
  const auto deadline = Clock::now() + kLongestUsualLag;
  const auto is_settled = [&] {
    applied = unknown_to(source, applied);
    return applied.empty() || Clock::now() > deadline;
  };
  poll_until(is_settled, stop);
  if (!applied.empty()) throw stranger(fmt::format("it has applied {}, which the source lacks", applied.front()));
  return fmt::to_string(fmt::join(unknown_to(source, logged), ","));
}

// Both variables move only once a commit is visible. MariaDB's other ones also count what was written on the replica.
bool GtidReplication::has_reached(const std::string& position) {
  const std::string applied = replica_.variable(replica_.mariadb() ? "gtid_slave_pos" : "gtid_executed");
  return GtidSet::parse(applied).contains(GtidSet::parse(position));
}

void GtidReplication::require_replicated(const TableName& table) {
  if (const std::string filter = status_.filter_against(table); !filter.empty()) {
    throw fault(fmt::format("leaves out the changes to {} by its {}", table.text(), filter),
                "rebuild the replica without that filter, or remove source.read_url");
  }
}

std::string GtidReplication::obstacle() {
  return ReplicaStatus{replica_, source_id_}.is_stopped() ? "its replication is not running" : "";
}

}  // namespace tailrace::mysql
