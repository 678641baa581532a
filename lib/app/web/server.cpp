#include "lib/app/web/server.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "lib/base/listener.hpp"
#include "lib/base/log.hpp"

namespace tailrace::web {
namespace {

namespace beast = boost::beast;
using asio::ip::tcp;
using beast::http::field;
using beast::http::verb;
using Request = beast::http::request<beast::http::empty_body>;
using Response = beast::http::response<beast::http::string_body>;

constexpr size_t kLongestRequestBytes = 8 << 10;
constexpr auto kLongestExchange = 10s;
constexpr size_t kMostConnections = 64;

Reply reply_to(const Request& request, error_code error, const Server::Handler& handler) try {
  if (error == beast::http::error::header_limit || error == beast::http::error::buffer_overflow)
    return {431, "the request is too long\n"};
  if (error && error != beast::http::error::body_limit) return {400, "this is not an HTTP request\n"};
  if (request.method() != verb::get && request.method() != verb::head) return {405, "this server is read-only\n"};
  const std::string_view target{request.target().data(), request.target().size()};
  const size_t mark = target.find('?');
  return handler(target.substr(0, mark), mark == target.npos ? "" : target.substr(mark + 1));
} catch (const std::exception& failure) {
  log::warning("http: {}", failure.what());
  return {500, "the log tells what failed\n"};
}

Response to_response(Reply reply, verb method) {
  Response response;
  response.result(reply.status);
  response.set(field::content_type, reply.type);
  response.set(field::allow, "GET, HEAD");
  response.set(field::cache_control, "no-store");
  response.set("Content-Security-Policy", reply.policy);
  response.set("X-Content-Type-Options", "nosniff");
  response.keep_alive(false);
  response.content_length(reply.body.size());
  if (method != verb::head) response.body() = std::move(reply.body);
  return response;
}

Async<> answer_request(StreamSocket& socket, const Server::Handler& handler, const std::stop_token& stop) {
  const Watchdog watchdog = close_after(kLongestExchange, stop, socket);
  beast::flat_static_buffer<kLongestRequestBytes> buffer;
  beast::http::request_parser<beast::http::empty_body> parser;
  parser.header_limit(kLongestRequestBytes);
  error_code error;
  co_await beast::http::async_read_header(socket, buffer, parser, into(error));
  if (error == beast::http::error::end_of_stream || !socket.is_open()) co_return;

  const Request& request = parser.get();
  Response response;
  const std::function<void()> work = [&] {
    response = to_response(reply_to(request, error, handler), request.method());
  };
  co_await run_on_thread(work);
  co_await beast::http::async_write(socket, response, into(error));

  // Closing with unread input would reset the connection, and could take the reply with it.
  socket.shutdown(StreamSocket::shutdown_send, error);
  buffer.clear();
  const auto discarded = buffer.prepare(buffer.capacity());
  while (!error) co_await socket.async_read_some(discarded, into(error));
}

tcp::acceptor listen_on(const HttpConfig& config) try {
  asio::io_context& context = EventLoop::instance().context();
  const auto found = tcp::resolver{context}.resolve(config.host, std::to_string(config.port), tcp::resolver::passive);
  return {context, found.begin()->endpoint()};
} catch (const boost::system::system_error& error) {
  throw SetupError{fmt::format("cannot listen on {}:{}: {}", config.host, config.port, error.code().message()),
                   "set http.listen to a free port of this machine, or stop the process that has this one"};
}

}  // namespace

Server::Server(const HttpConfig& config, Handler handler) {
  const auto serve = [handler = std::move(handler)](StreamSocket& socket, const std::stop_token& stop) {
    return answer_request(socket, handler, stop);
  };
  listener_ = std::make_unique<Listener>(listen_on(config), serve, kMostConnections);
}

Server::~Server() = default;

}  // namespace tailrace::web
