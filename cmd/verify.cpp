#include <fmt/core.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value_to.hpp>

#include "cmd/sinks.hpp"
#include "lib/app/control/run.hpp"
#include "lib/base/errors.hpp"
#include "lib/base/json.hpp"
#include "lib/base/progress.hpp"

namespace tailrace::cmd {
namespace {

struct VerifyArguments {
  std::string index;
  bool repair = false;
  bool force = false;
  bool json = false;
};

uint64_t count(const boost::json::value& report, std::string_view key) { return report.at(key).to_number<uint64_t>(); }

uint64_t drift_in(const boost::json::value& report) {
  return count(report, "missing") + count(report, "extra") + count(report, "different");
}

std::string agreement_in(const boost::json::value& report) {
  if (!report.at("problems").as_array().empty()) return "no difference, but:";
  if (report.at("ids_only") == true) return "all ids equal; a pipeline or the mapping hides the content";
  const auto& partial = at_path(report, "/partly_compared");
  if (!partial.is_number() || partial == 0) return "all equal";
  return fmt::format("no difference; in {} the index hides or rounds a value, which was not compared",
                     with_commas(partial.to_number<uint64_t>()));
}

void print(std::string_view index, const boost::json::value& report, std::string_view outcome) {
  fmt::print("{}: {} checked, ", index, with_commas(count(report, "checked")));
  if (at_path(report, "/complete") == false) {
    fmt::print("not finished\n");
  } else if (drift_in(report) == 0) {
    fmt::print("{}\n", agreement_in(report));
  } else {
    fmt::print("{} missing, {} extra, {} different{}\n", with_commas(count(report, "missing")),
               with_commas(count(report, "extra")), with_commas(count(report, "different")), outcome);
  }
  for (const auto& sample : report.at("samples").as_array()) {
    fmt::print("  {:<9} {}", text_at(sample, "/kind"), serialize(sample.at("id")));
    if (const auto member = text_at(sample, "/member"); !member.empty()) fmt::print(" in {}", member);
    const auto side = [&](std::string_view pointer) {
      return text_at(sample, pointer).empty() ? "nothing" : text_at(sample, pointer);
    };
    if (!text_at(sample, "/field").empty()) {
      fmt::print(": {} is {} in the table and {} in the index", serialize(sample.at("field")), side("/expected"),
                 side("/found"));
    }
    fmt::print("{}{}\n", text_at(sample, "/reason").empty() ? "" : ": ", text_at(sample, "/reason"));
  }
  for (const auto& problem : report.at("problems").as_array()) fmt::print("  {}\n", text_at(problem, ""));
}

Exit print_result(const VerifyArguments& arguments, const boost::json::value& result) {
  const auto differences = value_to<std::vector<std::string>>(result.at("differences"));
  const auto* repaired = differences.empty() ? "; repaired" : "; repaired, except as the error says";
  bool differs = false;
  for (const auto& [index, report] : result.at("indices").as_object()) {
    if (!arguments.json) print(index, report, arguments.repair ? repaired : "");
    differs |= (!arguments.repair && drift_in(report) > 0) || !report.at("problems").as_array().empty();
  }

  // Without --repair, only the comparison decides the exit status.
  if (arguments.repair) differs |= report_differences(differences) != Exit::done;
  return differs ? Exit::differs : Exit::done;
}

Exit run(const VerifyArguments& arguments, const std::vector<Config>& configs, const std::stop_token& stop) {
  if (arguments.force && !arguments.repair)
    throw SetupError{"--force goes only with --repair", "give both, or neither"};
  const boost::json::object request{
      {"command", "verify"}, {"index", arguments.index}, {"repair", arguments.repair}, {"force", arguments.force}};
  const SinkChoice choice{.index = arguments.index, .reads_indices = true, .has_headings = !arguments.json};
  boost::json::object by_sink;
  const Exit status = on_sinks(configs, choice, [&](const Config& config) -> Printer {
    return [&, result = control::request(config, request, stop)] {
      by_sink[config.sink.name] = boost::json::object{{"indices", result.at("indices")}};
      return print_result(arguments, result);
    };
  });
  if (arguments.json) print_by_sink(configs, by_sink);
  return status;
}

}  // namespace

Command verify() {
  const auto arguments = std::make_shared<VerifyArguments>();
  return {
      "verify",
      "Compare the indices with the tables, also under live writes; exit 3 if they differ",
      {"tailrace verify", "tailrace verify --index products --repair", "tailrace verify --json"},
      {{"--index", &arguments->index, "Only this index", "NAME"},
       {"--repair", &arguments->repair, "Write what is missing or different, and delete what is extra"},
       {"--force", &arguments->force, "With --repair: delete even what a held pass would not"},
       {"--json", &arguments->json, "Print the report as JSON"}},
      [arguments](const Common& common, const std::stop_token& stop) { return run(*arguments, common.sinks(), stop); }};
}

}  // namespace tailrace::cmd
