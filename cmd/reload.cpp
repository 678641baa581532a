#include <fmt/core.h>

#include "cmd/command.hpp"
#include "lib/app/control/inquiry.hpp"
#include "lib/base/errors.hpp"

namespace tailrace::cmd {
namespace {

// The service is asked even if the config has a mistake, so that its log and its status show it too.
Exit reload_service(const Common& common, const std::stop_token& stop) {
  const auto [config, mistake] = common.load_for_finding_service();
  if (!control::reload(config, stop)) {
    if (mistake) throw SetupError{*mistake};
    throw SetupError{"no service runs on this config's state, on this machine",
                     "`tailrace sync` starts one; a standby reloads on SIGHUP, and a changed [state] needs a restart"};
  }
  fmt::print("reloaded\n");
  return Exit::done;
}

}  // namespace

Command reload() {
  return {.name = "reload",
          .summary = "Make the service take its config as it now stands; after a mistake it goes on as it was",
          .examples = {"tailrace plan && tailrace reload"},
          .run = reload_service,
          .takes_only_sink = false};
}

}  // namespace tailrace::cmd
