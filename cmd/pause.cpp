#include <fmt/core.h>

#include "cmd/sinks.hpp"
#include "lib/app/control/run.hpp"

namespace tailrace::cmd {
namespace {

// `command` is also the request's name.
Command pause_or_resume(const std::string& command, std::string summary, std::string outcome) {
  const auto index = std::make_shared<std::string>();
  return {command,
          std::move(summary),
          {"tailrace " + command, fmt::format("tailrace {} --index products", command)},
          {{"--index", index.get(), "Only this index", "NAME"}},
          [command, index, outcome = std::move(outcome)](const Common& common, const std::stop_token& stop) {
            return on_sinks(common.sinks(), {.index = *index}, [&](const Config& config) -> Printer {
              control::request(config, {{"command", command}, {"index", *index}}, stop);
              return [&] {
                fmt::print("{}: {}\n", index->empty() ? "every index" : *index, outcome);
                return Exit::done;
              };
            });
          }};
}

}  // namespace

Command pause_writes() {
  return pause_or_resume("pause", "Hold the writes to the indices until `resume`, also across restarts",
                         "paused; `tailrace resume` ends that");
}

Command resume_writes() {
  return pause_or_resume("resume", "End a pause; the service then sends what has changed meanwhile", "resumed");
}

}  // namespace tailrace::cmd
