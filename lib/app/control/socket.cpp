#include "lib/app/control/socket.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/write.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "lib/base/file.hpp"
#include "lib/base/json.hpp"
#include "lib/base/listener.hpp"
#include "lib/base/log.hpp"

namespace tailrace::control {
namespace {

using boost::json::object;
using boost::json::value;

constexpr size_t kLongestRequestBytes = 8 << 20;
constexpr size_t kLongestReplyBytes = 256 << 20;
// A request that is being served gives a sign of life several times a second.
constexpr auto kLongestSilence = 120s;

// An address holds only 107 bytes, so a longer path goes by way of its folder, which this keeps open.
class Address {
 public:
  explicit Address(const std::filesystem::path& path) : folder_{path.parent_path(), O_PATH | O_DIRECTORY}, name_{path} {
    if (name_.size() >= sizeof sockaddr_un::sun_path)
      name_ = fmt::format("/proc/self/fd/{}/{}", folder_.descriptor(), path.filename().string());
  }

  StreamSocket::endpoint_type endpoint() const { return asio::local::stream_protocol::endpoint{name_}; }

 private:
  File folder_;
  std::string name_;
};

// Lines of text over a socket. A stop request makes a call fail as if the other side were gone.
class LineStream {
 public:
  LineStream(StreamSocket& socket, const std::stop_token& stop) : socket_{socket}, stop_{stop} {}

  Async<bool> connect(const Address& address) {
    const Watchdog watchdog = close_after(kLongestSilence, stop_, socket_);
    const auto endpoint = address.endpoint();
    error_code error;
    co_await socket_.async_connect(endpoint, into(error));
    co_return !error;
  }

  // False if the other side is gone.
  Async<bool> send(const std::string& line) {
    const Watchdog watchdog = close_after(kForever, stop_, socket_);
    const auto bytes = asio::buffer(line);
    error_code error;
    co_await asio::async_write(socket_, bytes, into(error));
    co_return !error;
  }

  // Nothing if the other side is gone or silent, or if its line is too long.
  Async<std::optional<std::string>> receive(size_t longest) {
    size_t end = received_.find('\n');
    while (end == received_.npos) {
      const Watchdog watchdog = close_after(kLongestSilence, stop_, socket_);
      const auto room = asio::buffer(block_);
      error_code error;
      const size_t size = co_await socket_.async_read_some(room, into(error));
      if (error || received_.size() > longest) co_return std::nullopt;
      received_.append(block_.data(), size);
      end = received_.find('\n', received_.size() - size);
    }
    std::string line = received_.substr(0, end);
    received_.erase(0, end + 1);
    co_return line;
  }

 private:
  StreamSocket& socket_;
  const std::stop_token& stop_;
  std::array<char, 16 << 10> block_{};
  std::string received_;
};

std::string to_line(const value& message) { return boost::json::serialize(message) + "\n"; }
value from_line(std::string_view line) { return boost::json::parse(line, {}, {.allow_invalid_utf8 = true}); }

// Runs on a thread of its own, and returns the last line for the client. A request that was stopped has none.
std::string serve_request(const std::string& request, const Handler& handler, LineStream& client,
                          const std::stop_token& stop) try {
  const auto progress = [&](const std::string& text, double fraction) {
    if (!run_on_loop(client.send(to_line(object{{"progress", text}, {"fraction", fraction}})))) throw Stopped{};
  };
  return to_line(object{{"result", handler(from_line(request), progress, stop)}});
} catch (const Stopped&) {
  return {};
} catch (const SetupError& mistake) {
  return to_line(object{{"error", mistake.cause()}, {"remedy", mistake.remedy()}});
} catch (const std::exception& error) {
  return to_line(object{{"error", error.what()}});
}

Async<> answer(StreamSocket& socket, const Handler& handler, const std::stop_token& stop) {
  LineStream client{socket, stop};
  const auto request = co_await client.receive(kLongestRequestBytes);
  if (!request) co_return;
  std::string reply;
  const std::function<void()> work = [&] { reply = serve_request(*request, handler, client, stop); };
  co_await run_on_thread(work);
  co_await client.send(reply);
}

// Nobody can connect before listen(), so no other user gets in while the file has its first mode.
Listener::Acceptor listen_privately(const Address& address, const std::filesystem::path& path, error_code& error) {
  const auto endpoint = address.endpoint();
  Listener::Acceptor acceptor{EventLoop::instance().context()};
  acceptor.open(endpoint.protocol(), error);
  if (!error) acceptor.bind(endpoint, error);
  if (!error && chmod(path.c_str(), S_IRUSR | S_IWUSR) != 0) error.assign(errno, boost::system::system_category());
  if (!error) acceptor.listen(SOMAXCONN, error);
  return acceptor;
}

}  // namespace

Server::Server(std::filesystem::path path, Handler handler) : path_{std::move(path)} {
  std::error_code ignored;
  remove(path_, ignored);
  error_code error;
  auto acceptor = listen_privately(Address{path_}, path_, error);
  if (error) {
    log::warning("cannot listen on {}: {}; other commands will not reach this process", path_.string(),
                 error.message());
    return;
  }
  listener_ = std::make_unique<Listener>(
      std::move(acceptor),
      [handler = std::move(handler)](auto& socket, const auto& stop) { return answer(socket, handler, stop); });
}

Server::~Server() {
  std::error_code ignored;
  remove(path_, ignored);
}

std::optional<value> ask(const std::filesystem::path& path, const value& request, const ProgressHandler& progress,
                         const std::stop_token& stop) {
  if (std::error_code ignored; !exists(path, ignored)) return std::nullopt;
  if (access(path.c_str(), W_OK) != 0 && errno == EACCES) {
    throw SetupError{fmt::format("the socket {} is that of another user's tailrace", path.string()),
                     "run this command as that user"};
  }
  StreamSocket socket{EventLoop::instance().context()};
  LineStream server{socket, stop};
  const bool is_connected = run_on_loop(server.connect(Address{path}));
  throw_if_stopped(stop);
  if (!is_connected) return std::nullopt;
  run_on_loop(server.send(to_line(request)));
  while (const auto line = run_on_loop(server.receive(kLongestReplyBytes))) {
    const value reply = from_line(*line);
    const object& message = object_at(reply, "");
    if (message.contains("result")) return message.at("result");
    if (message.contains("remedy")) throw SetupError{text_at(reply, "/error"), text_at(reply, "/remedy")};
    if (message.contains("error")) throw std::runtime_error{text_at(reply, "/error")};
    progress(text_at(reply, "/progress"), message.at("fraction").to_number<double>());
  }
  throw_if_stopped(stop);
  throw std::runtime_error{"the running tailrace ended, or fell silent, before it was done; run the command again"};
}

}  // namespace tailrace::control
