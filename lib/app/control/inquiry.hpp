// Questions for the service as a whole. They take no state, and start no engine.
#pragma once

#include <boost/json/value.hpp>
#include <stop_token>

#include "lib/config/config.hpp"

namespace tailrace::control {

// The status document of these sinks, from the process that owns each state or, if none answers, from the checkpoint.
boost::json::value status(const std::vector<Config>& configs, const std::stop_token& stop);

// Makes each service that owns a state of this config load its config again. Returns false if there is none.
// `config` is not split by sink.
bool reload(const Config& config, const std::stop_token& stop);

}  // namespace tailrace::control
