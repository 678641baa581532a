#pragma once

#include <stop_token>

#include "lib/app/check/report.hpp"
#include "lib/config/config.hpp"

namespace tailrace::check {

// Tests the source, the rules, the sink and the state. It writes nothing, so it is safe beside a running service.
std::vector<Report> inspect(const Config& config, const std::stop_token& stop);
// A brief form of it: the mistakes in the rules and the sink. Throws SetupError if the source is out of reach.
std::vector<SetupError> problems_at_start(const Config& config, const std::stop_token& stop);

}  // namespace tailrace::check
