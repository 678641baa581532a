#include "lib/app/check/check.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "lib/app/check/inspection.hpp"
#include "lib/app/wiring/sources.hpp"
#include "lib/source/postgres/logical/slot_setup.hpp"
#include "lib/source/postgres/setup.hpp"

namespace tailrace::check {
namespace {

void connect(Inspection& inspection, Report& report) {
  const SourceConfig& source = inspection.config.source;
  auto database = open_database(inspection.config, inspection.stop);
  const auto [user, version] = database->account();
  const size_t at = source.vendor == SourceConfig::Vendor::mysql ? user.rfind('@') : user.npos;
  inspection.account = database->quote(user.substr(0, at));
  if (at != user.npos) inspection.account += "@" + database->quote(user.substr(at + 1));
  report.fine(fmt::format("{} runs {}, and lets in {}", source.address(), version, user.empty() ? "this user" : user));
  inspection.database = std::move(database);
}

void check_triggers(const Inspection& inspection, Report& report) {
  const auto [problems, warning] = postgres::check_triggers(inspection.config, inspection.needs, inspection.stop);
  if (warning) report.warning(*warning);
  for (const SetupError& problem : problems) report.problem(problem.cause(), problem.remedy());
  if (problems.empty()) report.fine("the triggers are installed, and their queue is short");
}

void check_slot(const Inspection& inspection, Report& report) {
  const auto [problems, warnings, retention] =
      postgres::check_slot(inspection.config, inspection.needs, inspection.stop);
  if (!retention.empty()) report.fine(retention);
  for (const SetupError& warning : warnings) report.warning(warning);
  for (const SetupError& problem : problems) report.problem(problem.cause(), problem.remedy());
}

}  // namespace

bool can_write(std::filesystem::path path) {
  std::error_code ignored;
  path = absolute(path);
  if (exists(path, ignored)) return access(path.c_str(), W_OK) == 0;
  while (!exists(path, ignored) && path.has_relative_path()) path = path.parent_path();
  return is_directory(path, ignored) && access(path.c_str(), W_OK | X_OK) == 0;
}

std::vector<Report> inspect(const Config& config, const std::stop_token& stop) {
  Inspection inspection{config, stop};
  Report source{"Source"};
  Report rules{"Rules"};
  Report sink{"Sink"};
  Report state{"State"};
  if (source.attempt([&] { connect(inspection, source); })) {
    rules.attempt([&] { check_rules(inspection, rules); });
    if (config.source.mode == SourceConfig::Mode::binlog) source.attempt([&] { check_binlog(inspection, source); });
    if (config.source.mode == SourceConfig::Mode::notify) source.attempt([&] { check_triggers(inspection, source); });
    if (config.source.mode == SourceConfig::Mode::logical) source.attempt([&] { check_slot(inspection, source); });
    source.attempt([&] { check_replica(inspection, source); });
  } else {
    rules.warning("the rules were not tested against their tables and indices", "mend the source, and check again");
  }
  sink.attempt([&] { check_sink(inspection, sink); });
  state.attempt([&] { check_state(inspection, state); });
  return {source, rules, sink, state};
}

std::vector<SetupError> problems_at_start(const Config& config, const std::stop_token& stop) {
  Inspection inspection{config, stop, true};
  Report report{""};
  if (!report.attempt([&] { connect(inspection, report); }))
    throw SetupError{"the rules cannot be tested: " + report.findings().back().text, report.findings().back().remedy};
  report.attempt([&] { check_rules(inspection, report); });
  if (config.source.mode == SourceConfig::Mode::notify) report.attempt([&] { check_triggers(inspection, report); });
  if (config.source.mode == SourceConfig::Mode::logical) report.attempt([&] { check_slot(inspection, report); });
  report.attempt([&] { check_replica(inspection, report); });
  report.attempt([&] { check_sink(inspection, report); });
  std::vector<SetupError> problems;
  for (const Finding& finding : report.findings()) {
    if (finding.level == Finding::Level::problem) problems.emplace_back(finding.text, finding.remedy);
  }
  return problems;
}

}  // namespace tailrace::check
