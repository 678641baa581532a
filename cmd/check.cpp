#include "lib/app/check/check.hpp"

#include <fmt/core.h>

#include "cmd/sinks.hpp"
#include "lib/base/text.hpp"

namespace tailrace::cmd {
namespace {

using check::Finding;

std::string counted(size_t number, std::string_view noun) {
  return fmt::format("{} {}{}", number == 0 ? "no" : std::to_string(number), noun, number == 1 ? "" : "s");
}

Exit print_reports(const std::vector<check::Report>& reports) {
  const std::map<Finding::Level, std::string_view> labels{
      {Finding::Level::fine, "ok"}, {Finding::Level::warning, "warning"}, {Finding::Level::problem, "PROBLEM"}};
  std::map<Finding::Level, size_t> counts;
  for (const check::Report& report : reports) {
    fmt::print("{}\n", report.title());
    for (const Finding& finding : report.findings()) {
      ++counts[finding.level];
      fmt::print("  {:<8} {}\n", labels.at(finding.level), printable(finding.text));
      if (!finding.remedy.empty()) fmt::print("  {:<8} fix: {}\n", "", printable(finding.remedy));
    }
  }
  const size_t problems = counts[Finding::Level::problem];
  fmt::print("\nFound {} and {}.\n", counted(problems, "problem"), counted(counts[Finding::Level::warning], "warning"));
  return problems == 0 ? Exit::done : Exit::mistake;
}

}  // namespace

Command preflight() {
  return {"check",
          "Test the source, rules, sink and state, and list every problem with its fix; exit 2 if there is one",
          {"tailrace check", "tailrace check -c /etc/tailrace/tailrace.toml"},
          {},
          [](const Common& common, const std::stop_token& stop) {
            return on_sinks(common.sinks(), {}, [&](const Config& config) -> Printer {
              return [reports = check::inspect(config, stop)] { return print_reports(reports); };
            });
          }};
}

}  // namespace tailrace::cmd
