#include <fmt/core.h>

#include <boost/json/value_to.hpp>

#include "cmd/command.hpp"
#include "lib/app/control/run.hpp"

namespace tailrace::cmd {

Command reindex() {
  struct Arguments {
    std::string index;
    bool force = false;
    bool abort = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  return {
      "reindex",
      "Build an index anew from the config as it now stands, verify it, and swap the alias",
      {"tailrace reindex products", "tailrace reindex products --abort"},
      {{"INDEX", &arguments->index, "The index, as the rules name it"},
       {"--force", &arguments->force, "Swap even if that is held, or takes over a plain, shared or rolled-over index"},
       {"--abort", &arguments->abort, "Drop the generation that is being built"}},
      [arguments](const Common& common, const std::stop_token& stop) {
        const Config config = common.load();
        const auto result = control::request(config,
                                             {{"command", "reindex"},
                                              {"index", arguments->index},
                                              {"force", arguments->force},
                                              {"abort", arguments->abort},
                                              {"config", config.file.string()}},
                                             stop);
        const Exit status = report_differences(value_to<std::vector<std::string>>(result.at("differences")));
        if (status == Exit::done)
          fmt::print("{}: {}\n", arguments->index, arguments->abort ? "the reindex is aborted" : "reindexed");
        return status;
      }};
}

}  // namespace tailrace::cmd
