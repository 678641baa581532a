// Requests to the process that owns a state, over a Unix socket: a line of JSON one way, and lines of JSON back.
#pragma once

#include <filesystem>
#include <optional>

#include "lib/app/control/requests.hpp"
#include "lib/base/thread_group.hpp"

namespace tailrace::control {

using Handler = std::function<boost::json::value(const boost::json::value& request, const ProgressHandler&,
                                                 const std::stop_token&)>;

// Serves each request on a thread of its own until it is destroyed. Only its own user may connect.
class Server {
 public:
  Server(std::filesystem::path path, Handler handler);
  ~Server();

 private:
  const std::filesystem::path path_;
  const Handler handler_;
  std::jthread acceptor_;
};

// Nothing if no process listens there. What the handler throws is thrown here.
std::optional<boost::json::value> ask(const std::filesystem::path& path, const boost::json::value& request,
                                      const ProgressHandler& progress, const std::stop_token& stop);

}  // namespace tailrace::control
