#pragma once

#include <functional>
#include <memory>
#include <string>

#include "lib/config/config.hpp"

namespace tailrace {
class Listener;
}

namespace tailrace::web {

struct Reply {
  unsigned status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
  // What a browser may do with the body.
  std::string policy = "default-src 'none'";
};

// Answers GET and HEAD on the event loop until it is destroyed, with one request to a connection.
// A request has 8 KiB and 10 s. Of more than 64 connections the oldest is closed, so idle ones cannot shut a probe out.
class Server {
 public:
  // It may block: each call runs on a thread of its own.
  using Handler = std::function<Reply(std::string_view path, std::string_view query)>;

  // Throws SetupError if it cannot listen.
  Server(const HttpConfig& config, Handler handler);
  ~Server();

 private:
  std::unique_ptr<Listener> listener_;
};

}  // namespace tailrace::web
