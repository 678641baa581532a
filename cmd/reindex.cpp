#include <fmt/core.h>

#include <boost/json/value_to.hpp>

#include "cmd/sinks.hpp"
#include "lib/app/control/run.hpp"
#include "lib/base/errors.hpp"

namespace tailrace::cmd {
namespace {

struct ReindexArguments {
  std::string index;
  bool force = false;
  bool abort = false;
  bool no_swap = false;
  bool swap = false;
  bool rollback = false;
};

std::string outcome_of(const ReindexArguments& arguments) {
  if (arguments.abort) return "the reindex is aborted";
  if (arguments.no_swap) return "the new generation is verified, and waits for --swap or --abort";
  return arguments.rollback ? "rolled back" : "reindexed";
}

Printer reindex_sink(const ReindexArguments& arguments, const Config& config, const std::stop_token& stop) {
  const auto result = control::request(config,
                                       {{"command", "reindex"},
                                        {"index", arguments.index},
                                        {"force", arguments.force},
                                        {"abort", arguments.abort},
                                        {"no_swap", arguments.no_swap},
                                        {"swap", arguments.swap},
                                        {"rollback", arguments.rollback},
                                        {"config", config.file.string()}},
                                       stop);
  return [&, differences = value_to<std::vector<std::string>>(result.at("differences"))] {
    const Exit status = report_differences(differences);
    if (status == Exit::done) fmt::print("{}: {}\n", arguments.index, outcome_of(arguments));
    return status;
  };
}

Exit run(const ReindexArguments& arguments, const std::vector<Config>& configs, const std::stop_token& stop) {
  if (std::ranges::count(std::array{arguments.abort, arguments.no_swap, arguments.swap, arguments.rollback}, true) > 1)
    throw SetupError{"--abort, --no-swap, --swap and --rollback exclude each other", "give one of them"};
  return on_sinks(configs, {.index = arguments.index, .reads_indices = true},
                  [&](const Config& config) { return reindex_sink(arguments, config, stop); });
}

}  // namespace

Command reindex() {
  const auto arguments = std::make_shared<ReindexArguments>();
  return {
      "reindex",
      "Build an index anew from the config as it now stands, verify it, and swap the alias",
      {"tailrace reindex products", "tailrace reindex products --no-swap", "tailrace reindex products --rollback"},
      {{"INDEX", &arguments->index, "The index, as the rules name it"},
       {"--force", &arguments->force, "Swap even if that is held, or takes over a plain, shared or rolled-over index"},
       {"--no-swap", &arguments->no_swap, "Stop before the swap, and keep both generations in step"},
       {"--swap", &arguments->swap, "Swap in the generation that --no-swap has built"},
       {"--rollback", &arguments->rollback, "Bring the previous generation up to date, and move the alias back"},
       {"--abort", &arguments->abort, "Drop the generation that is being built"}},
      [arguments](const Common& common, const std::stop_token& stop) { return run(*arguments, common.sinks(), stop); }};
}

}  // namespace tailrace::cmd
