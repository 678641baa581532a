#include <fmt/core.h>

#include "cmd/command.hpp"
#include "lib/app/wiring/standalone_rules.hpp"
#include "lib/source/postgres/logical/slot_setup.hpp"

namespace tailrace::cmd {

Command install_slot() {
  return {"slot install",
          "Create the publication and the replication slot; run it again when the rules gain a table",
          {"tailrace slot install"},
          {},
          [](const Common& common, const std::stop_token& stop) {
            for (const Config& config : common.sinks())
              postgres::install_slot(config, StandaloneRules{config}.needs, stop);
            return Exit::done;
          }};
}

Command remove_slot() {
  return {"slot remove",
          "Drop the slot and the publication, so that the server keeps no log for tailrace",
          {"tailrace slot remove"},
          {},
          [](const Common& common, const std::stop_token& stop) {
            for (const Config& config : common.sinks()) postgres::remove_slot(config, stop);
            return Exit::done;
          }};
}

Command print_slot() {
  return {"slot print",
          "Print the SQL that installs them, for a review or for another role to run",
          {"tailrace slot print > tailrace.sql"},
          {},
          [](const Common& common, const std::stop_token& stop) {
            for (const Config& config : common.sinks())
              fmt::print("{}", postgres::slot_sql(config, StandaloneRules{config}.needs, stop));
            return Exit::done;
          }};
}

}  // namespace tailrace::cmd
