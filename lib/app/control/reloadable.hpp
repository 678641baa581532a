#pragma once

#include <stop_token>

#include "lib/config/config.hpp"

namespace tailrace::control {

// Throws SetupError if a service with the `running` configs, one for each sink, should not take the `fresh` ones.
void require_reloadable(const std::vector<Config>& running, const std::vector<Config>& fresh,
                        const std::stop_token& stop);

}  // namespace tailrace::control
