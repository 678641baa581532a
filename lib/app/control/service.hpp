#pragma once

#include "lib/config/config.hpp"
#include "lib/source/feed.hpp"

namespace tailrace::control {

// Returns the config as it now stands, split by sink.
using ConfigLoader = std::function<std::vector<Config>()>;

// Runs an engine for each sink until it is stopped, and loads the config again on `reload` or SIGHUP. With a state
// index, a sink stands by while another process owns its state.
void run_service(const ConfigLoader& load, const Feed::Span& span, const std::stop_token& stop);

}  // namespace tailrace::control
