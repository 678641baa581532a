#include "lib/source/mysql/log.hpp"

#include <fmt/core.h>

#include "protocol/decode_error.hpp"

namespace tailrace::mysql {
namespace {

SetupError no_binlog(const SourceConfig& source) {
  return {fmt::format("{} keeps no binlog (log_bin is OFF)", source.address()),
          "restart it with log_bin and a server_id, or set source.mode = \"poll\""};
}

bool is_replica(Session& session) try {
  return !session.query(session.mariadb() || session.version() < 80022 ? "SHOW SLAVE STATUS" : "SHOW REPLICA STATUS")
              .empty();
} catch (const SetupError&) {
  // MariaDB needs another grant for that statement, but shows any user what it has replicated.
  return !session.variable("gtid_slave_pos").empty();
}

const char* updates_setting(const Session& session) {
  return session.mariadb() || session.version() < 80026 ? "log_slave_updates" : "log_replica_updates";
}

Position position_in(const std::vector<std::optional<std::string>>& row) {
  return {row.at(0).value_or(""), std::stoull(row.at(1).value_or("0"))};
}

}  // namespace

EventStream::EventStream(const Server& server, const DumpStart& start, std::optional<uint32_t> server_id,
                         binlog::Handler& handler, const std::stop_token& stop)
    : source_{server.source}, events_{server.source, stop}, decoder_{handler} {
  Connection& connection = events_.connection();
  try {
    server.confirm(connection);
    // A stalled sink stops our reading, so net_write_timeout is raised to make the server wait.
    connection.query(
        "SET @master_binlog_checksum = 'NONE', @master_heartbeat_period = 2000000000, "
        "@mariadb_slave_capability = 4, net_write_timeout = 3600");
    if (server_id) connection.register_replica(*server_id);
    const uint32_t id = server_id.value_or(0);
    if (!start.after) {
      // The request has 32 bits for the offset. For a larger offset, the file is read from its start.
      const uint64_t offset = start.position.offset;
      connection.dump(id, start.position.file, offset > UINT32_MAX ? kFirstEvent : static_cast<uint32_t>(offset),
                      id != 0);
    } else if (connection.mariadb()) {
      connection.query(fmt::format("SET @slave_connect_state = '{}'", start.after->text()));
      connection.dump(id, "", kFirstEvent, id != 0);
    } else {
      connection.dump_gtid(id, start.after->encode(), id != 0);
    }
  } catch (const ServerError& refusal) {
    explain(refusal);
  }
}

bool EventStream::advance() try {
  const auto event = events_.next_event();
  if (event) decoder_.feed(*event);
  return event.has_value();
} catch (const ServerError& refusal) {
  explain(refusal);
} catch (const DecodeError& error) {
  throw LogMissing{fmt::format("the binlog cannot be decoded after {}: {}", decoder_.position().text(), error.what())};
}

void EventStream::explain(const ServerError& refusal) const {
  const std::string_view message = refusal.what();
  if (refusal.code == error_number::kNeedsPrivilege || refusal.code == error_number::kAccessDenied) {
    throw SetupError{fmt::format("the user {} may not read the binlog: {}", source_.user, message),
                     fmt::format("run GRANT REPLICATION SLAVE ON *.* TO '{}'", source_.user)};
  }
  if (refusal.code == error_number::kSameServerId || message.find("same server_") != message.npos) {
    throw Outage{"another replica has connected with our server id; give each its own source.server_id"};
  }
  if (refusal.code == error_number::kCannotReadLog) throw LogMissing{refusal.what()};
  throw Outage{refusal.what()};
}

std::vector<SetupError> Log::problems() {
  std::vector<SetupError> problems;
  if (session_.variable("log_bin") != "1") problems.push_back(no_binlog(session_.source()));
  if (const auto format = session_.variable("binlog_format"); format != "ROW") {
    problems.emplace_back(
        fmt::format("{} has binlog_format={}, so its log holds statements and not rows", session_.source().address(),
                    format),
        fmt::format("run SET {} binlog_format = 'ROW'{}, then reconnect the clients that write",
                    session_.mariadb() || session_.version() < 80000 ? "GLOBAL" : "PERSIST",
                    session_.mariadb() || session_.version() < 80000 ? " and put it in the server's config" : ""));
  }
  return problems;
}

Log::Filter Log::filter() {
  const auto status = session_.binlog_status().at(0);
  const bool lists_logged = !status.at(2).value_or("").empty();
  return {lists_logged, status.at(lists_logged ? 2 : 3).value_or("")};
}

std::vector<SetupError> Log::filtered_databases(const std::set<TableName>& tables) {
  std::vector<SetupError> gaps;
  std::set<std::string> databases;
  const std::string letter_case = session_.variable("lower_case_table_names");
  for (const TableName& name : tables) {
    databases.insert(name.database);
    // Queries find a table that is named in another letter case, but its binlog events would not match that name.
    const TableName lower = letter_case != "0" ? session_.in_lower_case(name) : name;
    if (lower == name) continue;
    gaps.emplace_back(
        fmt::format("the server has lower_case_table_names={}, so its binlog does not name {} in that letter case",
                    letter_case, name.text()),
        fmt::format("{}write it as {} in the config", letter_case == "2" ? "rename it on the server, and " : "",
                    lower.text()));
  }
  const Filter rule = filter();
  for (const std::string& database : databases) {
    const bool is_listed = ("," + rule.databases + ",").find("," + database + ",") != std::string::npos;
    if (is_listed == rule.lists_logged) continue;
    gaps.emplace_back(
        fmt::format("the server logs no change to {}, as it has {}={}", database, rule.option(), rule.databases),
        fmt::format("restart it {} {}={}", rule.lists_logged ? "with a further" : "without", rule.option(), database));
  }
  return gaps;
}

std::vector<SetupError> Log::warnings() {
  std::vector<SetupError> warnings;
  if (const Filter rule = filter(); !rule.databases.empty()) {
    warnings.emplace_back(
        fmt::format("the server has {}={}, so an ALTER or TRUNCATE of any table goes unlogged when the client's "
                    "default database is {}",
                    rule.option(), rule.databases, rule.lists_logged ? "not in that list" : "in that list"),
        fmt::format("restart it without {}, or always USE a table's own database before DDL", rule.option()));
  }
  // Galera's manual asks for the setting, though MariaDB 10.11 logs the other nodes' writes without it too.
  if (const char* name = updates_setting(session_);
      session_.variable("wsrep_on") == "1" && session_.variable(name) == "0") {
    warnings.emplace_back(
        fmt::format("the server is a Galera node with {}=OFF, so its binlog may lack what is written on other nodes",
                    name),
        fmt::format("restart it with {}=ON", name));
  }
  return warnings;
}

std::optional<SetupError> Log::unlogged_replication() {
  const char* name = updates_setting(session_);
  if (session_.variable(name) != "0" || !is_replica(session_)) return std::nullopt;
  return SetupError{fmt::format("the server is a replica with {}=OFF, so its binlog lacks what it replicates", name),
                    fmt::format("restart it with {}=ON, or read from its primary", name)};
}

std::string Log::identity() {
  return session_.mariadb() ? "mariadb-" + session_.variable("server_id") : session_.variable("server_uuid");
}

Position Log::end() {
  const Rows status = session_.binlog_status();
  if (status.empty()) throw no_binlog(session_.source());
  return position_in(status.front());
}

std::vector<Position> Log::files() {
  std::vector<Position> files;
  for (const auto& row : session_.query("SHOW BINARY LOGS")) files.push_back(position_in(row));
  return files;
}

std::optional<GtidSet> Log::executed() {
  if (!session_.mariadb() && session_.variable("gtid_mode") != "ON") return std::nullopt;
  return GtidSet::parse(session_.variable(session_.mariadb() ? "gtid_binlog_pos" : "gtid_executed"));
}

}  // namespace tailrace::mysql
