#include <fmt/chrono.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value_to.hpp>

#include "cmd/command.hpp"
#include "lib/app/control/run.hpp"
#include "lib/app/wiring/sinks.hpp"
#include "lib/base/log.hpp"

namespace tailrace::cmd {

Command list_dead_letters() {
  const auto json = std::make_shared<bool>();
  return {"dead-letters list",
          "Show the refused documents, each with the sink's reason",
          {"tailrace dead-letters list", "tailrace dead-letters list --json"},
          {{"--json", json.get(), "Print a line of JSON for each"}},
          [json](const Common& common, const std::stop_token& stop) {
            const Config config = common.load();
            const auto checkpoint = open_store(config)->load(stop).value_or(Checkpoint{});
            if (checkpoint.dead_letters.empty()) log::info("there are no dead letters");
            for (const auto& [key, letter] : checkpoint.dead_letters) {
              const auto time = fmt::format("{:%FT%TZ}", fmt::gmtime(letter.time));
              boost::json::object line{{"index", key.target},
                                       {"id", key.id},
                                       {"routing", letter.routing},
                                       {"time", time},
                                       {"reason", letter.reason}};
              if (!key.member.empty() && !is_anywhere(key.member)) line["member"] = key.member;
              // The id and the reason are printed as JSON strings, because they may hold any character.
              fmt::print("{}\n", *json ? serialize(line)
                                       : fmt::format("{}  {}  {}  {}", time, key.target, serialize(line.at("id")),
                                                     serialize(line.at("reason"))));
            }
            return Exit::done;
          }};
}

Command retry_dead_letters() {
  return {"dead-letters retry",
          "Send the refused documents again, made from their current rows",
          {"tailrace dead-letters retry"},
          {},
          [](const Common& common, const std::stop_token& stop) {
            const auto result = control::request(common.load(), boost::json::object{{"command", "retry"}}, stop);
            const Exit status = report_differences(value_to<std::vector<std::string>>(result.at("differences")));
            if (status == Exit::done) fmt::print("no dead letter is left\n");
            return status;
          }};
}

}  // namespace tailrace::cmd
