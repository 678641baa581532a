#include <fmt/core.h>

#include "cmd/command.hpp"
#include "lib/app/wiring/standalone_rules.hpp"
#include "lib/source/postgres/setup.hpp"

namespace tailrace::cmd {

Command install_triggers() {
  const auto force = std::make_shared<bool>();
  return {"triggers install",
          "Create the queue, and the triggers that the rules need; run it again after changing them",
          {"tailrace triggers install"},
          {{"--force", force.get(), "Install though a publication takes in the queue"}},
          [force](const Common& common, const std::stop_token& stop) {
            const Config config = common.load();
            postgres::install_triggers(config, StandaloneRules{config}.needs, *force, stop);
            return Exit::done;
          },
          false};
}

Command remove_triggers() {
  return {"triggers remove",
          "Drop all of tailrace's triggers in the database, and the queue",
          {"tailrace triggers remove"},
          {},
          [](const Common& common, const std::stop_token& stop) {
            postgres::remove_triggers(common.load(), stop);
            return Exit::done;
          },
          false};
}

Command print_triggers() {
  return {"triggers print",
          "Print the SQL that installs them, for a review or for another role to run",
          {"tailrace triggers print > tailrace.sql"},
          {},
          [](const Common& common, const std::stop_token& stop) {
            const Config config = common.load();
            fmt::print("{}", postgres::triggers_sql(config, StandaloneRules{config}.needs, stop));
            return Exit::done;
          },
          false};
}

}  // namespace tailrace::cmd
