#include <fmt/core.h>

#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>

#include "cmd/sinks.hpp"
#include "lib/app/control/run.hpp"
#include "lib/base/errors.hpp"
#include "lib/base/progress.hpp"

namespace tailrace::cmd {
namespace {

// They are stored in the checkpoint until the job is done.
constexpr size_t kMostIds = 10'000;

struct ResyncArguments {
  std::string index;
  std::vector<std::string> ids;
  std::string where;
};

Printer resync_sink(const ResyncArguments& arguments, const Config& config, const std::stop_token& stop) {
  const auto result = control::request(config,
                                       {{"command", "resync"},
                                        {"index", arguments.index},
                                        {"ids", boost::json::value_from(arguments.ids)},
                                        {"where", arguments.where}},
                                       stop);
  const auto count = result.at("count").to_number<uint64_t>();
  return [&, count, differences = value_to<std::vector<std::string>>(result.at("differences"))] {
    fmt::print("{}: resynced {} {}{}\n", arguments.index, with_commas(count), arguments.ids.empty() ? "row" : "id",
               count == 1 ? "" : "s");
    return report_differences(differences);
  };
}

Exit run(const ResyncArguments& arguments, const std::vector<Config>& configs, const std::stop_token& stop) {
  if (arguments.ids.empty() == arguments.where.empty()) {
    throw SetupError{arguments.ids.empty() ? "no document is named" : "ids do not go with --where",
                     "give either ids or --where; `tailrace backfill --index` writes every document"};
  }
  if (arguments.ids.size() > kMostIds)
    throw SetupError{fmt::format("there are more than {} ids", with_commas(kMostIds)), "give fewer, or use --where"};
  if (std::ranges::count(arguments.ids, "") > 0) throw SetupError{"an id is empty", "leave it out"};
  return on_sinks(configs, {.index = arguments.index},
                  [&](const Config& config) { return resync_sink(arguments, config, stop); });
}

}  // namespace

Command resync() {
  const auto arguments = std::make_shared<ResyncArguments>();
  return {
      "resync",
      "Make some documents again from their rows, or delete them if the rows are gone",
      {"tailrace resync products 42 43", "tailrace resync products --where \"brand_id = 7\""},
      {{"INDEX", &arguments->index, "The index, as the rules name it"},
       {"ID", &arguments->ids, "The documents' ids, with any id_prefix"},
       {"--where", &arguments->where, "In place of ids: a condition on the rule's table or query", "SQL"}},
      [arguments](const Common& common, const std::stop_token& stop) { return run(*arguments, common.sinks(), stop); }};
}

}  // namespace tailrace::cmd
