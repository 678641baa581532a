#include "test/harness/proxies.hpp"

#include <sys/socket.h>

#include <atomic>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <list>
#include <mutex>
#include <thread>

namespace tailrace::test {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;

tcp::endpoint loopback(uint16_t port) { return {asio::ip::address_v4::loopback(), port}; }

struct Connection {
  tcp::socket client;
  tcp::socket server;
  std::atomic<bool> silent = false;

  // Wakes the threads that are blocked on the sockets.
  void hang_up() {
    ::shutdown(client.native_handle(), SHUT_RDWR);
    ::shutdown(server.native_handle(), SHUT_RDWR);
  }
};

// Serves each connection on a thread of its own, with blocking calls.
class Listener {
 public:
  explicit Listener(std::function<void(Connection&)> serve)
      : serve_(std::move(serve)), accepting_([this] { accept_all(); }) {}

  ~Listener() {
    ::shutdown(acceptor_.native_handle(), SHUT_RDWR);
    accepting_.join();
    for_each(&Connection::hang_up);
  }

  uint16_t port() const { return acceptor_.local_endpoint().port(); }

  void for_each(const std::function<void(Connection&)>& action) {
    const std::scoped_lock lock(mutex_);
    for (auto* connection : open_) action(*connection);
  }

 private:
  void accept_all() {
    for (boost::system::error_code error;;) {
      std::shared_ptr<Connection> connection(new Connection{acceptor_.accept(io_, error), tcp::socket(io_, tcp::v4())});
      if (error) return;
      const std::scoped_lock lock(mutex_);
      open_.push_back(connection.get());
      threads_.emplace_back([this, connection] { serve(*connection); });
    }
  }

  void serve(Connection& connection) {
    try {
      connection.client.set_option(tcp::no_delay(true));
      connection.server.set_option(tcp::no_delay(true));
      serve_(connection);
    } catch (const boost::system::system_error&) {
      connection.hang_up();
    }
    const std::scoped_lock lock(mutex_);
    open_.remove(&connection);
  }

  asio::io_context io_;
  tcp::acceptor acceptor_{io_, loopback(0)};
  std::function<void(Connection&)> serve_;
  std::mutex mutex_;
  std::list<Connection*> open_;
  std::list<std::jthread> threads_;
  std::thread accepting_;
};

template <typename Stream>
HttpRequest read_request(Stream& stream, boost::beast::flat_buffer& buffer) {
  http::request_parser<http::string_body> parser;
  parser.body_limit(1 << 30);
  http::read_header(stream, buffer, parser);
  if (parser.get().count(http::field::expect) != 0) {
    asio::write(stream, asio::buffer(std::string_view("HTTP/1.1 100 Continue\r\n\r\n")));
  }
  // Beast reads no more at a time than the buffer has room for.
  buffer.reserve(1 << 16);
  http::read(stream, buffer, parser);
  auto& message = parser.get();
  HttpRequest request{std::string(message.method_string()), std::string(message.target()), std::move(message.body())};
  for (const auto* name : {"authorization", "content-encoding", "content-type", "host", "x-amz-content-sha256",
                           "x-amz-date", "x-amz-security-token"}) {
    if (message.count(name) != 0) request.headers[name] = std::string(message[name]);
  }
  return request;
}

template <typename Stream>
void serve_http(Stream& stream, const HttpProxy::Handler& answer) {
  for (boost::beast::flat_buffer buffer;;) {
    auto reply = answer(read_request(stream, buffer));
    if (reply.status == 0) return;
    http::response<http::string_body> response;
    response.result(reply.status);
    response.set(http::field::content_type, "application/json");
    response.body() = std::move(reply.body);
    response.prepare_payload();
    http::write(stream, response);
  }
}

}  // namespace

struct TcpProxy::State {
  void relay(Connection& connection) {
    if (target_port == 0) return;
    connection.server.connect(loopback(target_port));
    const std::jthread replies([&] { pump(connection, connection.server, connection.client); });
    pump(connection, connection.client, connection.server);
  }

  void pump(Connection& connection, tcp::socket& from, tcp::socket& to) {
    std::string buffer(1 << 16, '\0');
    for (boost::system::error_code error; !error;) {
      const std::string_view data(buffer.data(), from.read_some(asio::buffer(buffer), error));
      if (&to == &connection.client && starts_hold(data)) holding.wait(true);
      if (&to == &connection.server) std::this_thread::sleep_for(request_delay.load());
      if (!error && !connection.silent) asio::write(to, asio::buffer(data), error);
    }
    // A silent link does not pass on that the server has gone either.
    if (!connection.silent || &from == &connection.client) connection.hang_up();
  }

  bool starts_hold(std::string_view data) {
    const std::scoped_lock lock(mutex);
    if (awaited.empty() || !contains(data, awaited)) return false;
    awaited.clear();
    holding = true;
    return true;
  }

  std::atomic<uint16_t> target_port;
  std::atomic<std::chrono::milliseconds> request_delay{};
  std::atomic<bool> holding = false;
  std::mutex mutex;
  std::string awaited;
  Listener listener{[this](Connection& connection) { relay(connection); }};
};

TcpProxy::TcpProxy(uint16_t target_port) : state_(std::make_unique<State>()) { retarget(target_port); }

TcpProxy::~TcpProxy() { release(); }

uint16_t TcpProxy::port() const { return state_->listener.port(); }

void TcpProxy::cut() { state_->listener.for_each(&Connection::hang_up); }

void TcpProxy::silence() {
  state_->listener.for_each([](Connection& connection) { connection.silent = true; });
}

void TcpProxy::retarget(uint16_t target_port) { state_->target_port = target_port; }

void TcpProxy::delay_requests(std::chrono::milliseconds delay) { state_->request_delay = delay; }

void TcpProxy::hold_reply_with(const std::string& text) {
  const std::scoped_lock lock(state_->mutex);
  state_->awaited = text;
}

bool TcpProxy::is_holding() const { return state_->holding; }

void TcpProxy::release() {
  hold_reply_with("");
  state_->holding = false;
  state_->holding.notify_all();
}

struct HttpProxy::State {
  void serve(tcp::socket& socket) {
    const auto answer = [this](const HttpRequest& request) {
      const auto handle = handler_for(request);
      return handle ? handle(request) : send_http(target_url, request);
    };
    if (!tls) return serve_http(socket, answer);
    asio::ssl::stream<tcp::socket&> stream(socket, *tls);
    stream.handshake(asio::ssl::stream_base::server);
    serve_http(stream, answer);
  }

  Handler handler_for(const HttpRequest& request) {
    const std::scoped_lock lock(mutex);
    if (!handler || !contains(request.target, only_target)) return {};
    ++handled;
    return handler;
  }

  void set_handler(Handler next, const std::string& target) {
    const std::scoped_lock lock(mutex);
    handler = std::move(next);
    only_target = target;
  }

  std::string target_url;
  std::optional<asio::ssl::context> tls;
  std::mutex mutex;
  Handler handler;
  std::string only_target;
  std::atomic<int> handled = 0;
  Listener listener{[this](Connection& connection) {
    serve(connection.client);
    connection.hang_up();
  }};
};

HttpProxy::HttpProxy(std::string target_url, const std::optional<Identity>& identity)
    : state_(std::make_unique<State>()) {
  state_->target_url = std::move(target_url);
  if (!identity) return;
  auto& tls = state_->tls.emplace(asio::ssl::context::tls_server);
  tls.use_certificate_chain_file(identity->certificate);
  tls.use_private_key_file(identity->key, asio::ssl::context::pem);
}

HttpProxy::~HttpProxy() = default;

std::string HttpProxy::url() const {
  return (state_->tls ? "https://127.0.0.1:" : "http://127.0.0.1:") + std::to_string(state_->listener.port());
}

HttpReply HttpProxy::forward(const HttpRequest& request) const { return send_http(state_->target_url, request); }

void HttpProxy::on_bulk(Handler handler) { state_->set_handler(std::move(handler), "/_bulk"); }

void HttpProxy::on_any(Handler handler) { state_->set_handler(std::move(handler), ""); }

int HttpProxy::handled() const { return state_->handled; }

// Bound, so that nobody else gets the port, but not listening.
struct ClosedPort::State {
  asio::io_context io;
  tcp::socket socket{io, loopback(0)};
};

ClosedPort::ClosedPort() : state_(std::make_unique<State>()) {}

ClosedPort::~ClosedPort() = default;

uint16_t ClosedPort::port() const { return state_->socket.local_endpoint().port(); }

}  // namespace tailrace::test
