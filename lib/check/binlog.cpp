// Whether the binlog holds every change, for long enough, and this user may read it.
#include <fmt/core.h>

#include "lib/check/inspection.hpp"
#include "lib/mysql/log.hpp"

namespace tailrace::check {
namespace {

constexpr int kSecondsInDay = 86'400;
constexpr int kAdvisedDays = 7;

std::string set_for_good(const mysql::Session& session, std::string_view variable, std::string_view value) {
  return session.mariadb() || session.version() < 80000
             ? fmt::format("run SET GLOBAL {} = {} and put it in the server's config", variable, value)
             : fmt::format("run SET PERSIST {} = {}", variable, value);
}

void check_may_stream(const Inspection& inspection, Report& report) try {
  binlog::Handler ignored;
  mysql::EventStream{inspection.config.source, {{"", 4}}, std::nullopt, ignored, inspection.stop}.advance();
} catch (const SetupError& refusal) {
  report.problem(refusal.cause(), "run GRANT REPLICATION SLAVE ON *.* TO " + inspection.account);
}

void check_filters(const Inspection& inspection, const std::string& only, const std::string& ignored, Report& report) {
  for (const auto& [name, table] : inspection.tables) {
    const auto& list = only.empty() ? ignored : only;
    const bool is_listed = ("," + list + ",").find("," + name.database + ",") != std::string::npos;
    if (is_listed != only.empty()) continue;
    const auto* option = only.empty() ? "binlog-ignore-db" : "binlog-do-db";
    report.problem(
        fmt::format("the server logs no change to {}, as it has {}={}", name.database, option, list),
        fmt::format("restart it {} {}={}", only.empty() ? "without" : "with a further", option, name.database));
  }
}

void check_files(const Inspection& inspection, mysql::Session& session, Report& report) try {
  const auto status = session.binlog_status().at(0);
  mysql::Log log{session};
  report.fine(fmt::format("its binlog reaches from {} to {}, {} GTIDs", log.files().at(0).file, log.end().text(),
                          log.executed() ? "with" : "without"));
  check_filters(inspection, status.at(2).value_or(""), status.at(3).value_or(""), report);
} catch (const SetupError& refusal) {
  report.problem("this user may not ask where the binlog ends: " + refusal.cause(),
                 "run GRANT REPLICATION CLIENT ON *.* TO " + inspection.account);
}

bool is_replica(mysql::Session& session) try {
  return !session.query(session.mariadb() || session.version() < 80022 ? "SHOW SLAVE STATUS" : "SHOW REPLICA STATUS")
              .empty();
} catch (const SetupError&) {
  // MariaDB wants a further grant for that, but shows anyone what it has replicated.
  return !session.variable("gtid_slave_pos").empty();
}

void check_relays(mysql::Session& session, Report& report) {
  const auto* name = session.mariadb() || session.version() < 80026 ? "log_slave_updates" : "log_replica_updates";
  if (session.variable(name) != "0" || !is_replica(session)) return;
  report.problem(fmt::format("the server is a replica with {}=OFF, so its binlog lacks what it replicates", name),
                 fmt::format("restart it with {}=ON, or read from its primary", name));
}

void check_retention(mysql::Session& session, Report& report) {
  // Servers that count in days cannot keep less than one.
  const std::string variable = "binlog_expire_logs_seconds";
  const auto seconds = std::strtoull(session.variable(variable).c_str(), nullptr, 10);
  if (seconds == 0 || seconds >= kSecondsInDay || session.variable("binlog_expire_logs_auto_purge") == "0") return;
  report.warning(fmt::format("{} is {}: after a longer stop, every table must be read again", variable, seconds),
                 set_for_good(session, variable, std::to_string(kAdvisedDays * kSecondsInDay)));
}

void check_row_images(mysql::Session& session, Report& report) {
  if (const auto image = session.variable("binlog_row_image"); !image.starts_with("FULL")) {
    report.warning(fmt::format("binlog_row_image is {}, so changed rows must be read again from their tables", image),
                   set_for_good(session, "binlog_row_image", "'FULL'"));
  }
}

}  // namespace

void check_binlog(const Inspection& inspection, Report& report) {
  const SourceConfig& source = inspection.config.source;
  mysql::Session session{source, inspection.stop};
  for (const SetupError& problem : mysql::Log{session}.problems()) report.problem(problem.cause(), problem.remedy());
  if (session.variable("log_bin") == "1") {
    check_files(inspection, session, report);
    report.attempt([&] { check_may_stream(inspection, report); });
  }
  check_relays(session, report);
  check_retention(session, report);
  check_row_images(session, report);
  if (source.server_id && session.variable("server_id") == std::to_string(*source.server_id)) {
    report.warning(fmt::format("source.server_id is {}, which is the server's own", *source.server_id),
                   "remove it, and tailrace picks one");
  }
}

}  // namespace tailrace::check
