// What the commands share. Each describes itself here, and only main.cpp knows the argument parser.
#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "lib/base/errors.hpp"
#include "lib/config/config.hpp"

namespace tailrace::cmd {

enum class Exit { done = 0, failure = 1, mistake = 2, differs = 3 };

// The options that every command takes.
struct Common {
  std::string config_file;  // Empty if -c was not given.
  std::string source;
  std::string sink;
  std::string only_sink;

  std::string config_path() const { return config_file.empty() ? "tailrace.toml" : config_file; }
  Config load() const;
  // One config for each sink that the command is to act on.
  std::vector<Config> sinks() const;
  // If the config has a mistake, this returns it beside as much as tells where the state is.
  std::pair<Config, std::optional<SetupError>> load_for_finding_service() const;
};

struct Option {
  std::string name;                                                    // "--from", or "INDEX" for an argument.
  std::variant<std::string*, bool*, std::vector<std::string>*> value;  // A list takes any number of arguments.
  std::string help;
  std::string placeholder;
};

struct Command {
  std::string name;  // "dead-letters list" is a subcommand.
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Option> options;  // Their values point into an object that `run` owns.
  std::function<Exit(const Common&, const std::stop_token&)> run;
  bool takes_only_sink = true;
};

// Logs each difference, and returns the matching exit status.
Exit report_differences(const std::vector<std::string>& differences);

Command first_config();
Command preflight();
Command show_plan();
Command reload();
Command sync();
Command backfill();
Command verify();
Command reindex();
Command resync();
Command pause_writes();
Command resume_writes();
Command status();
Command explain();
Command list_dead_letters();
Command retry_dead_letters();
Command install_triggers();
Command remove_triggers();
Command print_triggers();
Command install_slot();
Command remove_slot();
Command print_slot();

}  // namespace tailrace::cmd
