#pragma once

#include <stop_token>

#include "lib/sink/elastic/credentials.hpp"

namespace tailrace::aws {

// Takes the first of these that is set up, by the variables and files that AWS's own tools read: a key in the
// environment, a web identity, a profile, and a container's endpoint. Throws SetupError or Outage.
Credentials find_credentials(const std::string& region, const std::stop_token& stop);

}  // namespace tailrace::aws
