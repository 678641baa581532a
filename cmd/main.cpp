#include <fmt/format.h>

#include <malloc.h>
#include <CLI/CLI.hpp>
#include <csignal>

#include "cmd/command.hpp"
#include "cmd/reference.hpp"
#include "cmd/sinks.hpp"
#include "lib/base/errors.hpp"
#include "lib/base/log.hpp"
#include "lib/base/signals.hpp"
#include "lib/config/load.hpp"
#include "lib/config/odbc_source.hpp"
#include "lib/config/sinks.hpp"
#include "lib/config/url.hpp"

namespace tailrace::cmd {

Config Common::load() const {
  const bool has_urls = !source.empty() || !sink.empty();
  const bool has_no_file = config_file.empty() && has_urls && !std::filesystem::exists(config_path());
  Config config = has_no_file ? config_from_urls(source, sink) : load_config(config_path(), {source, sink});
  config.has_given_urls = has_urls;
  return config;
}

std::vector<Config> Common::sinks() const { return split_by_sink(load(), only_sink); }

std::pair<Config, std::optional<SetupError>> Common::load_for_finding_service() const try {
  return {load(), std::nullopt};
} catch (const SetupError& mistake) {
  try {
    return {load_state_only(config_path(), {source, sink}), mistake};
  } catch (const SetupError&) {
    throw SetupError{mistake};
  }
}

Exit report_differences(const std::vector<std::string>& differences) {
  for (const std::string& difference : differences) log::error("{}", difference);
  return differences.empty() ? Exit::done : Exit::differs;
}

namespace {

const std::map<std::string, std::string> kGroups{
    {"dead-letters", "Show or retry the documents that the sink refused"},
    {"slot", "Install, remove or print the replication slot for PostgreSQL's log"},
    {"triggers", "Install, remove or print the triggers that PostgreSQL needs"}};

// The parser quotes what it did not expect, which may be a URL. A password can hold any character.
std::string without_credentials(std::string message) {
  if (config::holds_connection_string(message))
    return "An ODBC connection string is out of place; give it to --source, in quotes.\n";
  const size_t scheme = message.find("://");
  const size_t at = message.rfind('@');
  if (scheme != message.npos && at != message.npos && scheme < at) message.replace(scheme + 3, at - scheme - 3, "***");
  return message;
}

// Errors quote file names and other arguments, so one that may hold a password is refused before it is used.
std::string refuse_url_as_file(const std::string& value) {
  return config::is_url_in_place_of_file(value) ? "takes a file, and this is a URL; URLs go to --source and --sink"
                                                : "";
}

std::string refuse_password(const std::string& value) {
  const size_t scheme = value.find("://");
  const bool has_password = scheme != value.npos && value.find('@', value.find(':', scheme + 1)) != value.npos;
  return has_password || config::holds_connection_string(value)
             ? "takes no URL with a password; URLs go to --source and --sink"
             : "";
}

const std::string kCommonHeading = "Common options";

Topic topic_of(const CLI::App& app) {
  Topic topic{app.get_name(), app.get_description(), app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    Topic::Parameter parameter{.help = option->get_description(), .is_common = option->get_group() == kCommonHeading};
    for (const std::string& name : option->get_snames()) parameter.flags.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) parameter.flags.push_back("--" + name);
    if (option->get_items_expected_max() > 0) {
      parameter.placeholder = option->get_positional() ? option->get_name() : option->get_type_name();
      if (parameter.placeholder.starts_with(':')) parameter.placeholder.erase(0, 1);
    }
    parameter.is_common |= option == app.get_help_ptr();
    topic.parameters.push_back(std::move(parameter));
  }
  for (const CLI::App* command : app.get_subcommands({})) topic.commands.push_back(topic_of(*command));
  return topic;
}

// A line that lists them, where the call named none.
std::string commands_to_choose_from(const CLI::App& app) {
  if (const auto chosen = app.get_subcommands(); !chosen.empty()) return commands_to_choose_from(*chosen.front());
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  return names.empty() ? "" : fmt::format("The commands of {} are {}.\n", app.get_name(), fmt::join(names, ", "));
}

class Parser {
 public:
  explicit Parser(const std::vector<Command>& commands) {
    app_.set_version_flag("--version", "tailrace " TAILRACE_VERSION);
    app_.add_option("--generate", generate_, "Print the man page, or a shell's completions")
        ->check(CLI::IsMember({"man", "bash", "zsh", "fish"}))
        ->type_name("");
    app_.require_subcommand(0, 1);
    app_.failure_message([](const CLI::App* app, const CLI::Error& error) {
      return without_credentials(CLI::FailureMessage::simple(app, error)) + commands_to_choose_from(*app);
    });
    app_.footer(
        "Start with `tailrace init`, `tailrace check` and `tailrace sync`. Each command has its own --help.\n"
        "Exit status: 0 done, 1 a failure at run time, 2 a mistake in the call or the set-up, 3 an index differs.");
    for (const Command& command : commands) add(command);
  }

  Exit run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
      if (!generate_.empty()) {
        fmt::print("{}", reference_writers().at(generate_)(topic_of(app_)));
        return Exit::done;
      }
      if (chosen_ == nullptr) throw CLI::CallForHelp{};
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 && argc > 1 ? Exit::done : Exit::mistake;
    }
    log::configure(verbose_ ? log::Level::debug
                   : quiet_ ? log::Level::warning
                            : log::Level::info,
                   log_format_ == "json" ? log::Format::json : log::Format::text);
    std::signal(SIGPIPE, SIG_IGN);
    return chosen_->run(common_, stop_on_signal());
  }

 private:
  CLI::App& group(const std::string& name) {
    const auto found = app_.get_subcommands([&](const CLI::App* app) { return app->get_name() == name; });
    if (!found.empty()) return *found.front();
    CLI::App& made = *app_.add_subcommand(name, kGroups.at(name))->require_subcommand(1);
    add_common(made);
    return made;
  }

  void add(const Command& command) {
    const size_t space = command.name.find(' ');
    CLI::App& parent = space == std::string::npos ? app_ : group(command.name.substr(0, space));
    CLI::App& app = *parent.add_subcommand(command.name.substr(space + 1), command.summary);
    app.callback([this, &command] { chosen_ = &command; });
    for (const Option& option : command.options) {
      if (bool* const* flag = std::get_if<bool*>(&option.value)) {
        app.add_flag(option.name, **flag, option.help);
      } else if (auto* const* list = std::get_if<std::vector<std::string>*>(&option.value)) {
        app.add_option(option.name, **list, option.help)->type_name("")->check(refuse_password)->allow_extra_args(true);
      } else {
        app.add_option(option.name, *std::get<std::string*>(option.value), option.help)
            ->type_name(option.placeholder)
            ->check(option.placeholder == "FILE" || option.placeholder == "PATH" ? refuse_url_as_file : refuse_password)
            ->required(!option.name.starts_with('-'));
      }
    }
    if (command.takes_only_sink) {
      app.add_option("--only-sink", common_.only_sink, "Of several sinks, only this one")
          ->type_name("NAME")
          ->check(refuse_password);
    }
    add_common(app);
    std::string footer = "Examples:";
    for (const std::string& example : command.examples) footer += "\n  " + example;
    app.footer(footer);
  }

  void add_common(CLI::App& app) {
    app.add_option("-c,--config", common_.config_file, "The config; default tailrace.toml")
        ->type_name("FILE")
        ->check(refuse_url_as_file)
        ->group(kCommonHeading);
    app.add_option("--source", common_.source, "In place of source.url")->type_name("URL")->group(kCommonHeading);
    app.add_option("--sink", common_.sink, "In place of sink.url")->type_name("URL")->group(kCommonHeading);
    app.add_option("--log-format", log_format_, "Logs go to standard error")
        ->check(CLI::IsMember({"text", "json"}))
        ->type_name("")
        ->group(kCommonHeading);
    app.add_flag("-q,--quiet", quiet_, "Log only warnings and errors")->group(kCommonHeading);
    app.add_flag("-v,--verbose", verbose_, "Log more")->group(kCommonHeading);
  }

  CLI::App app_{"tailrace keeps Elasticsearch or OpenSearch indices equal to database tables.", "tailrace"};
  const Command* chosen_ = nullptr;
  Common common_;
  std::string generate_;
  std::string log_format_ = "text";
  bool quiet_ = false;
  bool verbose_ = false;
};

Exit run(int argc, char** argv) noexcept try {
  const std::vector commands{first_config(),
                             preflight(),
                             show_plan(),
                             sync(),
                             reload(),
                             backfill(),
                             verify(),
                             reindex(),
                             resync(),
                             pause_writes(),
                             resume_writes(),
                             status(),
                             explain(),
                             list_dead_letters(),
                             retry_dead_letters(),
                             install_triggers(),
                             remove_triggers(),
                             print_triggers(),
                             install_slot(),
                             remove_slot(),
                             print_slot()};
  return Parser{commands}.run(argc, argv);
} catch (const std::exception&) {
  return report_failure();
}

}  // namespace
}  // namespace tailrace::cmd

int main(int argc, char** argv) {
  // Pages and replies of a few MiB come and go. By default, the kernel would have to clear new memory for each.
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  // With an arena for each thread, each would keep that much.
  mallopt(M_ARENA_MAX, 2);
  return static_cast<int>(tailrace::cmd::run(argc, argv));
}
