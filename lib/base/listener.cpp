#include "lib/base/listener.hpp"

namespace tailrace {
namespace {

constexpr auto kPauseAfterFailedAccept = 100ms;

}  // namespace

Listener::Listener(Acceptor acceptor, Serve serve, size_t most_clients)
    : acceptor_{std::move(acceptor)},
      serve_{std::move(serve)},
      most_clients_{most_clients},
      accepting_{spawn([this](const std::stop_token& stop) { return accept_clients(stop); })} {}

Async<> Listener::accept_clients(const std::stop_token& stop) {
  const Watchdog watchdog{kForever, stop, [this] { acceptor_.close(); }};
  while (!stop.stop_requested()) {
    StreamSocket socket{acceptor_.get_executor()};
    error_code error;
    co_await acceptor_.async_accept(socket, into(error));
    if (error) {
      co_await async_sleep(kPauseAfterFailedAccept, stop);
      continue;
    }
    if (clients_.size() >= most_clients_) clients_.front().stop.request_stop();
    while (clients_.size() >= most_clients_) co_await client_left_.wait();
    spawn_detached(serve_client(clients_.emplace(clients_.end(), std::move(socket))));
  }
  for (Client& client : clients_) client.stop.request_stop();
  while (!clients_.empty()) co_await client_left_.wait();
}

Async<> Listener::serve_client(std::list<Client>::iterator client) {
  const std::stop_token stop = client->stop.get_token();
  co_await log_failure(serve_(client->socket, stop));
  clients_.erase(client);
  client_left_.notify();
}

}  // namespace tailrace
