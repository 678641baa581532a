// Checks that the binlog holds every change for long enough, and that this user may read it.
#include <fmt/core.h>

#include "lib/app/check/inspection.hpp"
#include "lib/source/mysql/log.hpp"

namespace tailrace::check {
namespace {

constexpr int kSecondsInDay = 86'400;
constexpr int kAdvisedDays = 7;

std::string set_for_good(const mysql::Session& session, std::string_view variable, std::string_view value) {
  return session.mariadb() || session.version() < 80000
             ? fmt::format("run SET GLOBAL {} = {} and put it in the server's config", variable, value)
             : fmt::format("run SET PERSIST {} = {}", variable, value);
}

void check_may_stream(const Inspection& inspection, mysql::Session& session, Report& report) try {
  binlog::Handler ignored;
  mysql::EventStream{session.server(), {{"", 4}}, std::nullopt, ignored, inspection.stop}.advance();
} catch (const SetupError& refusal) {
  report.problem(refusal.cause(), "run GRANT REPLICATION SLAVE ON *.* TO " + inspection.account);
}

void check_files(const Inspection& inspection, mysql::Session& session, Report& report) try {
  mysql::Log log{session};
  report.fine(fmt::format("its binlog reaches from {} to {}, {} GTIDs", log.files().at(0).file, log.end().text(),
                          log.executed() ? "with" : "without"));
  std::set<TableName> names;
  for (const auto& [name, table] : inspection.tables) names.insert(name);
  std::erase_if(names, is_made_up);
  for (const SetupError& gap : log.filtered_databases(names)) report.problem(gap.cause(), gap.remedy());
  for (const SetupError& warning : log.warnings()) report.warning(warning.cause(), warning.remedy());
} catch (const SetupError& refusal) {
  report.problem("this user may not ask where the binlog ends: " + refusal.cause(),
                 "run GRANT REPLICATION CLIENT ON *.* TO " + inspection.account);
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

void check_locking_reads(const Inspection& inspection, mysql::Session& session, Report& report) {
  if (!mysql::Barrier{session, inspection.stop}.needs_locking_reads()) return;
  report.warning(
      "without GTIDs, reads take short shared row locks, so a document waits while one of its rows is locked",
      "run GRANT SELECT ON performance_schema.* TO " + inspection.account);
}

}  // namespace

void check_binlog(const Inspection& inspection, Report& report) {
  const SourceConfig& source = inspection.config.source;
  mysql::Session session{source, inspection.stop};
  for (const SetupError& problem : mysql::Log{session}.problems()) report.problem(problem.cause(), problem.remedy());
  if (session.variable("log_bin") == "1") {
    check_files(inspection, session, report);
    report.attempt([&] { check_may_stream(inspection, session, report); });
  }
  if (const auto gap = mysql::Log{session}.unlogged_replication()) report.problem(gap->cause(), gap->remedy());
  check_retention(session, report);
  check_row_images(session, report);
  check_locking_reads(inspection, session, report);
  if (source.server_id && session.variable("server_id") == std::to_string(*source.server_id)) {
    report.warning(fmt::format("source.server_id is {}, which is the server's own", *source.server_id),
                   "remove it, and tailrace picks one");
  }
}

}  // namespace tailrace::check
