#include "lib/app/control/requests.hpp"

#include <fmt/format.h>

#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>

#include "lib/app/status/status.hpp"
#include "lib/config/load.hpp"
#include "lib/config/sinks.hpp"
#include "lib/engine/engine.hpp"

namespace tailrace {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value_from;

object to_json(const Report& report) {
  array samples;
  for (const auto& [id, kind, difference, member] : report.samples) {
    object sample{{"id", id}, {"kind", kind}};
    if (!member.empty() && !is_anywhere(member)) sample["member"] = member;
    if (!difference.field.empty()) {
      sample.insert({{"field", difference.field}, {"expected", difference.expected}, {"found", difference.found}});
    } else if (!difference.expected.empty()) {
      sample["reason"] = difference.expected;
    }
    samples.push_back(std::move(sample));
  }
  return {{"checked", report.checked},
          {"missing", report.missing},
          {"extra", report.extra},
          {"different", report.different},
          {"samples", samples},
          {"ids_only", report.ids_only},
          {"partly_compared", report.partly_compared},
          {"complete", report.is_complete},
          {"problems", value_from(report.problems)}};
}

void require_readable_sink(const Config& config, const std::string& command) {
  if (config.sink.file.empty()) return;
  throw SetupError{fmt::format("{} needs an index to read, and the sink is a file", command),
                   "set sink.url to a server"};
}

Config config_of_same_sink(const Config& running, const std::string& file) {
  for (Config& config : split_by_sink(load_config(file))) {
    if (config.sink.name == running.sink.name) return std::move(config);
  }
  throw SetupError{fmt::format("{} has no sink named {}", file, running.sink.name), "give the service's config"};
}

object run_command(const Config& config, Engine& engine, const boost::json::value& request,
                   const Commands::Call& call) {
  const auto command = text_at(request, "/command");
  const auto flag = [&](std::string_view pointer) { return at_path(request, pointer) == true; };
  Commands& commands = engine.commands();
  object result;
  if (command == "verify") {
    require_readable_sink(config, command);
    object& indices = result["indices"].emplace_object();
    for (const auto& [index, report] : commands.verify(call, flag("/repair"), flag("/force")))
      indices[index] = to_json(report);
  } else if (command == "backfill") {
    commands.backfill(call);
  } else if (command == "retry") {
    commands.retry_dead_letters(call);
  } else if (command == "resync") {
    const Report report =
        commands.resync(call, value_to<std::vector<std::string>>(request.at("ids")), text_at(request, "/where"));
    result["count"] = report.checked;
    auto differences = engine.differences(call.index);
    if (report.extra > 0)
      differences.push_back(
          fmt::format("{}: {} of the documents have no row here, and stay, as other states write to it too", call.index,
                      report.extra));
    result["differences"] = value_from(differences);
  } else if (command == "pause" || command == "resume") {
    commands.set_paused(call, command == "pause");
  } else if (command == "reindex") {
    require_readable_sink(config, command);
    array& failures = result["differences"].emplace_array();
    const auto file = text_at(request, "/config");
    const auto load = [&] { return call.alone || file.empty() ? config : config_of_same_sink(config, file); };
    using enum Commands::Reindexing;
    const auto extent = flag("/no_swap") ? no_swap : flag("/swap") ? swap : flag("/rollback") ? rollback : whole;
    if (flag("/abort")) {
      commands.abort_reindex(call);
    } else if (const auto failure = commands.reindex(call, load, flag("/force"), extent)) {
      failures.emplace_back(*failure);
    }
  } else if (command == "reload") {
    throw SetupError{"the tailrace that runs on this state is no service, and ends by itself", "wait for it to end"};
  } else {
    throw SetupError{fmt::format("the running tailrace does not know the request \"{}\"", command),
                     "use the same release for both"};
  }
  result.emplace("differences", value_from(engine.differences(call.index)));
  return result;
}

}  // namespace

std::string ends_of(const Config& config) {
  return fmt::format("{}/{} to {}{}", config.source.address(), config.source.database,
                     fmt::join(config.sink.nodes, ", "), config.sink.file.string());
}

boost::json::value serve(const Config& config, Engine& engine, const Health& health, const boost::json::value& request,
                         const ProgressHandler& progress, const std::stop_token& stop) {
  if (const auto wanted = text_at(request, "/ends"); !wanted.empty() && wanted != ends_of(config)) {
    throw SetupError{fmt::format("the tailrace that runs on this state syncs {}, and not {}", ends_of(config), wanted),
                     "leave out --source and --sink, or use another state"};
  }
  if (text_at(request, "/command") == "status") return to_json(status_of(engine, health));
  return run_command(config, engine, request,
                     {text_at(request, "/index"), at_path(request, "/alone") == true, progress, stop});
}

}  // namespace tailrace
