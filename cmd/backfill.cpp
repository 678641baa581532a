#include <fmt/core.h>

#include <boost/json/value_to.hpp>

#include "cmd/sinks.hpp"
#include "lib/app/control/run.hpp"
#include "lib/app/wiring/sources.hpp"
#include "lib/base/errors.hpp"
#include "lib/source/catalog_feed.hpp"
#include "lib/source/dump/import.hpp"
#include "lib/source/dump/shared_input.hpp"

namespace tailrace::cmd {
namespace {

struct BackfillArguments {
  std::string dump;
  std::string index;
  bool force = false;
  bool dry_run = false;
};

void keep_only(Config& config, const std::string& index) {
  std::erase_if(config.rules, [&](const Rule& rule) { return rule.index != index; });
  if (config.rules.empty()) throw SetupError{"no rule names the index " + index, "check the name"};
}

// The log of the work may be in another process, so this one says that it is done.
Exit report_filled(const std::string& index, const std::vector<std::string>& differences) {
  const Exit status = report_differences(differences);
  if (status == Exit::done) fmt::print("{}: backfilled\n", index.empty() ? "every index" : index);
  return status;
}

Printer fill_sink(const BackfillArguments& arguments, Config config, const std::stop_token& stop) {
  const bool imports = !arguments.dump.empty();
  if (!imports && !arguments.dry_run) {
    const auto result = control::request(config, {{"command", "backfill"}, {"index", arguments.index}}, stop);
    return [&, differences = value_to<std::vector<std::string>>(result.at("differences"))] {
      return report_filled(arguments.index, differences);
    };
  }
  if (!arguments.index.empty()) keep_only(config, arguments.index);
  const auto open = [&](Health&) {
    return imports ? dump::open_import(config, arguments.dump, arguments.force)
                   : std::make_unique<CatalogFeed>(connector_for(config), Receiver::Newcomers::fill);
  };
  const auto outcome = arguments.dry_run ? control::run_dry(config, open, !imports, true, stop)
                                         : control::run_once(config, open, false, stop);
  if (!outcome.finished) throw Stopped{};
  return [outcome] { return report_differences(outcome.differences); };
}

Exit run(BackfillArguments arguments, const std::vector<Config>& configs, const std::stop_token& stop) {
  const bool imports = !arguments.dump.empty();
  if (imports && !arguments.index.empty()) {
    throw SetupError{"--index does not go with --dump, whose position holds for all indices", "leave it out"};
  }
  std::optional<dump::SharedInput> shared;
  if (imports && configs.size() > 1) arguments.dump = shared.emplace(arguments.dump, stop).path();
  return on_sinks(configs, {.index = arguments.index, .has_headings = !imports && !arguments.dry_run},
                  [&](const Config& config) { return fill_sink(arguments, config, stop); });
}

}  // namespace

Command backfill() {
  const auto arguments = std::make_shared<BackfillArguments>();
  return {
      "backfill",
      "Fill the indices once, from a dump or from the live tables",
      {"tailrace backfill --dump shop.sql.gz",
       "mysqldump --single-transaction --source-data=2 shop | tailrace backfill --dump -",
       "tailrace backfill --index products"},
      {{"--dump", &arguments->dump,
        "A file of SQL (plain, .gz, .zst, or - for standard input), or a folder from mydumper, MySQL Shell or "
        "mysqldump --tab",
        "PATH"},
       {"--force", &arguments->force, "Import the dump though the state has a position"},
       {"--index", &arguments->index, "From the live tables, only this index", "NAME"},
       {"--dry-run", &arguments->dry_run, "Print the bulk lines; contact no sink and write no state"}},
      [arguments](const Common& common, const std::stop_token& stop) { return run(*arguments, common.sinks(), stop); }};
}

}  // namespace tailrace::cmd
