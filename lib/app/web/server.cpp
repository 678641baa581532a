#include "lib/app/web/server.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <deque>

#include "lib/base/log.hpp"
#include "lib/base/wait.hpp"

namespace tailrace::web {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using beast::http::field;
using beast::http::verb;
using boost::system::error_code;

constexpr size_t kLongestRequestBytes = 8 << 10;
constexpr auto kLongestExchange = 10s;
constexpr size_t kMostConnections = 64;
constexpr auto kPauseAfterFailedAccept = 100ms;

// One request and its reply. It lives as long as a read or a write of its own is pending.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(tcp::socket socket, const Server::Handler& handler)
      : socket_{std::move(socket)}, deadline_{socket_.get_executor(), kLongestExchange}, handler_{handler} {}

  void start() {
    deadline_.async_wait([weak = weak_from_this()](error_code) {
      if (const auto self = weak.lock()) self->close();
    });
    parser_.header_limit(kLongestRequestBytes);
    beast::http::async_read_header(socket_, buffer_, parser_, [self = shared_from_this()](error_code error, size_t) {
      if (error != beast::http::error::end_of_stream) self->send(self->reply_to_request(error));
    });
  }

  void close() {
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  Reply reply_to_request(error_code error) const try {
    if (error == beast::http::error::header_limit || error == beast::http::error::buffer_overflow)
      return {431, "the request is too long\n"};
    const auto& request = parser_.get();
    if (error && error != beast::http::error::body_limit) return {400, "this is not an HTTP request\n"};
    if (request.method() != verb::get && request.method() != verb::head) return {405, "this server is read-only\n"};
    const std::string_view target{request.target().data(), request.target().size()};
    const size_t mark = target.find('?');
    return handler_(target.substr(0, mark), mark == target.npos ? "" : target.substr(mark + 1));
  } catch (const std::exception& failure) {
    log::warning("http: {}", failure.what());
    return {500, "the log tells what failed\n"};
  }

  void send(Reply reply) {
    response_.result(reply.status);
    response_.set(field::content_type, reply.type);
    response_.set(field::allow, "GET, HEAD");
    response_.set(field::cache_control, "no-store");
    response_.set("Content-Security-Policy", reply.policy);
    response_.set("X-Content-Type-Options", "nosniff");
    response_.keep_alive(false);
    response_.content_length(reply.body.size());
    if (parser_.get().method() != verb::head) response_.body() = std::move(reply.body);
    beast::http::async_write(socket_, response_, [self = shared_from_this()](error_code error, size_t) {
      self->socket_.shutdown(tcp::socket::shutdown_send, error);
      self->discard_input();
    });
  }

  // Closing with unread input would reset the connection, and could take the reply with it.
  void discard_input() {
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(buffer_.capacity()), [self = shared_from_this()](error_code error, size_t) {
      if (!error) self->discard_input();
    });
  }

  tcp::socket socket_;
  asio::steady_timer deadline_;
  const Server::Handler& handler_;
  beast::flat_static_buffer<kLongestRequestBytes> buffer_;
  beast::http::request_parser<beast::http::empty_body> parser_;
  beast::http::response<beast::http::string_body> response_;
};

tcp::acceptor listen_on(const HttpConfig& config, asio::io_context& context) try {
  const auto found = tcp::resolver{context}.resolve(config.host, std::to_string(config.port), tcp::resolver::passive);
  return {context, found.begin()->endpoint()};
} catch (const boost::system::system_error& error) {
  throw SetupError{fmt::format("cannot listen on {}:{}: {}", config.host, config.port, error.code().message()),
                   "set http.listen to a free port of this machine, or stop the process that has this one"};
}

}  // namespace

class Server::Listener {
 public:
  Listener(const HttpConfig& config, Handler handler)
      : handler_{std::move(handler)}, acceptor_{listen_on(config, context_)} {
    accept();
    thread_ = std::jthread{[this](const std::stop_token& stop) {
      const std::stop_callback interrupt{stop, [this] { context_.stop(); }};
      context_.run();
    }};
  }

 private:
  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) {
        pause_.expires_after(kPauseAfterFailedAccept);
        pause_.async_wait([this](error_code) { accept(); });
        return;
      }
      make_room();
      const auto exchange = std::make_shared<Exchange>(std::move(socket), handler_);
      exchanges_.push_back(exchange);
      exchange->start();
      accept();
    });
  }

  void make_room() {
    std::erase_if(exchanges_, [](const auto& exchange) { return exchange.expired(); });
    if (exchanges_.size() < kMostConnections) return;
    exchanges_.front().lock()->close();
    exchanges_.pop_front();
  }

  const Handler handler_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_;
  asio::steady_timer pause_{context_};
  std::deque<std::weak_ptr<Exchange>> exchanges_;  // Oldest first.
  std::jthread thread_;
};

Server::Server(const HttpConfig& config, Handler handler)
    : listener_{std::make_unique<Listener>(config, std::move(handler))} {}

Server::~Server() = default;

}  // namespace tailrace::web
