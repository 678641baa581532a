#pragma once

#include <stop_token>

namespace tailrace {

// The first SIGTERM or SIGINT asks for a stop. A second one ends the process, which is safe at any moment.
// SIGHUP asks for a stop too, unless the process was started to ignore it.
std::stop_token stop_on_signal();

// From now on SIGHUP stops nothing, and take_hangup() tells whether one has come since the last call.
void keep_hangups();
bool take_hangup();

}  // namespace tailrace
