#include <fmt/chrono.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value_to.hpp>

#include "cmd/sinks.hpp"
#include "lib/app/control/run.hpp"
#include "lib/app/wiring/sinks.hpp"
#include "lib/base/log.hpp"

namespace tailrace::cmd {
namespace {

// `sink` is empty if there is only one.
Exit print_letters(const DeadLetters& letters, const std::string& sink, bool as_json) {
  if (letters.empty()) log::info("there are no dead letters");
  for (const auto& [key, letter] : letters) {
    const auto time = fmt::format("{:%FT%TZ}", fmt::gmtime(letter.time));
    boost::json::object line{
        {"index", key.target}, {"id", key.id}, {"routing", letter.routing}, {"time", time}, {"reason", letter.reason}};
    if (!key.member.empty() && !is_anywhere(key.member)) line["member"] = key.member;
    if (!sink.empty()) line["sink"] = sink;
    // The id and the reason are printed as JSON strings, because they may hold any character.
    fmt::print("{}\n", as_json ? serialize(line)
                               : fmt::format("{}  {}  {}  {}", time, key.target, serialize(line.at("id")),
                                             serialize(line.at("reason"))));
  }
  return Exit::done;
}

Printer retry_letters(const Config& config, const std::stop_token& stop) {
  const auto result = control::request(config, boost::json::object{{"command", "retry"}}, stop);
  return [differences = value_to<std::vector<std::string>>(result.at("differences"))] {
    const Exit status = report_differences(differences);
    if (status == Exit::done) fmt::print("no dead letter is left\n");
    return status;
  };
}

}  // namespace

Command list_dead_letters() {
  const auto json = std::make_shared<bool>();
  return {"dead-letters list",
          "Show the refused documents, each with the sink's reason",
          {"tailrace dead-letters list", "tailrace dead-letters list --json"},
          {{"--json", json.get(), "Print a line of JSON for each"}},
          [json](const Common& common, const std::stop_token& stop) {
            const auto configs = common.sinks();
            return on_sinks(configs, {.has_headings = !*json}, [&](const Config& config) -> Printer {
              return [&, stored = open_store(config)->load(stop).value_or(Checkpoint{})] {
                return print_letters(stored.dead_letters, configs.size() > 1 ? config.sink.name : "", *json);
              };
            });
          }};
}

Command retry_dead_letters() {
  return {"dead-letters retry",
          "Send the refused documents again, made from their current rows",
          {"tailrace dead-letters retry"},
          {},
          [](const Common& common, const std::stop_token& stop) {
            return on_sinks(common.sinks(), {}, [&](const Config& config) { return retry_letters(config, stop); });
          }};
}

}  // namespace tailrace::cmd
