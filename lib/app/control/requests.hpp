// The requests that a command sends to an engine: either the running service's, or the command's own.
#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <stop_token>
#include <string>

#include "lib/base/health.hpp"
#include "lib/config/config.hpp"

namespace tailrace {

class Engine;

// The source and the sink, without credentials.
std::string ends_of(const Config& config);

// Called periodically with the progress. It may throw to give up. `fraction` is negative if it is not known.
using ProgressHandler = std::function<void(const std::string& text, double fraction)>;

// A request has a "command", and the command's options under their own names. If it has "ends", an engine with other
// ends refuses it. The answers are:
//
//   status                      the status document; a service adds "reload" and, by name, its "other_sinks"
//   reload                      {"sinks": [name]}; only a service knows it
//   verify                      {"indices": {name: report}, "differences": [...]}
//   resync                      {"count": number, "differences": [...]}
//   any other                   {"differences": [...]}
//
// "differences" are sentences on what is known to differ at the end.
boost::json::value serve(const Config& config, Engine& engine, const Health& health, const boost::json::value& request,
                         const ProgressHandler& progress, const std::stop_token& stop);

}  // namespace tailrace
