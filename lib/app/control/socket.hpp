// Requests to the process that owns a state, over a Unix socket: a line of JSON one way, and lines of JSON back.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "lib/app/control/requests.hpp"

namespace tailrace {
class Listener;
}

namespace tailrace::control {

using Handler = std::function<boost::json::value(const boost::json::value& request, const ProgressHandler&,
                                                 const std::stop_token&)>;

// Listens on the event loop until it is destroyed, and calls the handler on a thread of its own for each request. Only
// its own user may connect.
class Server {
 public:
  Server(std::filesystem::path path, Handler handler);
  ~Server();

 private:
  const std::filesystem::path path_;
  std::unique_ptr<Listener> listener_;
};

// Nothing if no process listens there. `progress` is called on this thread, and what the handler throws is thrown here.
std::optional<boost::json::value> ask(const std::filesystem::path& path, const boost::json::value& request,
                                      const ProgressHandler& progress, const std::stop_token& stop);

}  // namespace tailrace::control
