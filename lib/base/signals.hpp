#pragma once

#include <stop_token>

namespace tailrace {

// The first SIGTERM or SIGINT asks for a stop. A second one ends the process, which is safe at any moment.
std::stop_token stop_on_signal();

}  // namespace tailrace
