#pragma once

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <list>

#include "lib/base/async.hpp"

namespace tailrace {

// A TCP or a Unix socket.
using StreamSocket = asio::generic::stream_protocol::socket;

// Closes the socket at the time-out or on a stop request, which makes every operation on it fail.
inline Watchdog close_after(Clock::duration longest, const std::stop_token& stop, StreamSocket& socket) {
  return {longest, stop, [&socket] {
            error_code ignored;
            socket.close(ignored);
          }};
}

// Serves each client of a listening socket with a coroutine. The destructor asks them all to stop, and waits for them.
class Listener {
 public:
  using Acceptor = asio::basic_socket_acceptor<asio::generic::stream_protocol>;
  using Serve = std::function<Async<>(StreamSocket&, const std::stop_token&)>;

  // When a client comes beyond `most_clients`, the oldest is asked to stop.
  Listener(Acceptor acceptor, Serve serve, size_t most_clients = SIZE_MAX);

 private:
  struct Client {
    explicit Client(StreamSocket accepted) : socket{std::move(accepted)} {}

    StreamSocket socket;
    std::stop_source stop;
  };

  Async<> accept_clients(const std::stop_token& stop);
  Async<> serve_client(std::list<Client>::iterator client);

  Acceptor acceptor_;
  const Serve serve_;
  const size_t most_clients_;
  std::list<Client> clients_;  // Oldest first.
  AsyncWakeup client_left_;
  AsyncTask accepting_;
};

}  // namespace tailrace
