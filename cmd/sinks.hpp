// Runs a command for each sink, and puts the results together.
#pragma once

#include <boost/json/object.hpp>

#include "cmd/command.hpp"

namespace tailrace::cmd {

// Prints the result for one sink. It is called once the work for all of them has ended.
using Printer = std::function<Exit()>;

struct SinkChoice {
  std::string index;           // If given, sinks whose rules cannot write to it are passed over.
  bool reads_indices = false;  // If set, so are files, unless there is nothing else.
  bool has_headings = true;    // With several sinks, each one's output starts with its name.
};

// Does the work for all chosen sinks at once. A failure of one is logged, and leaves the others alone. Returns the
// gravest exit status.
Exit on_sinks(const std::vector<Config>& configs, const SinkChoice& choice,
              const std::function<Printer(const Config&)>& work);

// Prints the JSON object of the only sink or, with several, {"sinks": {NAME: object}}.
void print_by_sink(const std::vector<Config>& configs, const boost::json::object& by_sink);

// Logs the exception that is being handled, and returns its exit status.
Exit report_failure();

}  // namespace tailrace::cmd
