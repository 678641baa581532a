// The status of a service as a whole, which may have several sinks.
#pragma once

#include "lib/app/status/status.hpp"

namespace tailrace {

struct Overview {
  std::map<std::string, Status> sinks;  // Never empty.
  boost::json::value reload;            // See reload_json(). Null before the first.
};

// `error` is empty if the reload succeeded.
boost::json::value reload_json(std::chrono::system_clock::time_point time, const std::string& error);

// `sinks` has each sink's status document under its name. The document of a single sink is that of the whole.
boost::json::object combine_statuses(boost::json::object sinks, const boost::json::value& reload);

// Each sink's document, as combine_statuses() takes them.
boost::json::object documents_of(const Overview& overview);

}  // namespace tailrace
