#include "lib/app/control/socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "lib/base/file.hpp"
#include "lib/base/json.hpp"
#include "lib/base/log.hpp"

namespace tailrace::control {
namespace {

using boost::json::object;
using boost::json::value;

constexpr size_t kLongestRequestBytes = 64 << 10;
constexpr size_t kLongestReplyBytes = 256 << 20;
// A request that is being served gives a sign of life several times a second.
constexpr timeval kLongestSilence{.tv_sec = 120};

class Socket {
 public:
  explicit Socket(int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) : descriptor_{descriptor} {}
  Socket(const Socket&) = delete;
  ~Socket() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  void interrupt() const { shutdown(descriptor_, SHUT_RDWR); }

  // `verb` is bind or connect. An address holds only 107 bytes, so a longer path goes by way of its open folder.
  bool attach(decltype(connect)* verb, const std::filesystem::path& path) const {
    const File folder{path.parent_path(), O_PATH | O_DIRECTORY};
    sockaddr_un address{.sun_family = AF_UNIX};
    std::string name = path.string();
    if (name.size() >= sizeof address.sun_path) {
      name = fmt::format("/proc/self/fd/{}/{}", folder.descriptor(), path.filename().string());
    }
    name.copy(address.sun_path, sizeof address.sun_path - 1);
    return verb(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  }

  // False if the other side is gone.
  bool send_line(const value& message) const {
    const std::string line = boost::json::serialize(message) + "\n";
    return send(descriptor_, line.data(), line.size(), MSG_NOSIGNAL) == std::ssize(line);
  }

  std::optional<value> receive_line(size_t longest) {
    setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &kLongestSilence, sizeof kLongestSilence);
    size_t end = received_.find('\n');
    for (std::array<char, 16 << 10> block; end == received_.npos;) {
      const ssize_t count = recv(descriptor_, block.data(), block.size(), 0);
      if (count <= 0 || received_.size() > longest) return std::nullopt;
      received_.append(block.data(), static_cast<size_t>(count));
      end = received_.find('\n', received_.size() - static_cast<size_t>(count));
    }
    auto message = boost::json::parse(std::string_view{received_}.substr(0, end), {}, {.allow_invalid_utf8 = true});
    received_.erase(0, end + 1);
    return message;
  }

 private:
  const int descriptor_;
  std::string received_;
};

void answer(Socket& client, const Handler& handler, const std::stop_token& stop) {
  const std::stop_callback interrupt{stop, [&] { shutdown(client.descriptor(), SHUT_RD); }};
  const auto progress = [&](const std::string& text, double fraction) {
    if (!client.send_line(object{{"progress", text}, {"fraction", fraction}})) throw Stopped{};
  };
  try {
    if (const auto request = client.receive_line(kLongestRequestBytes))
      client.send_line(object{{"result", handler(*request, progress, stop)}});
  } catch (const Stopped&) {
  } catch (const SetupError& mistake) {
    client.send_line(object{{"error", mistake.cause()}, {"remedy", mistake.remedy()}});
  } catch (const std::exception& error) {
    client.send_line(object{{"error", error.what()}});
  }
}

}  // namespace

Server::Server(std::filesystem::path path, Handler handler) : path_{std::move(path)}, handler_{std::move(handler)} {
  const auto listener = std::make_shared<Socket>();
  std::error_code ignored;
  remove(path_, ignored);
  if (!listener->attach(bind, path_) || chmod(path_.c_str(), S_IRUSR | S_IWUSR) != 0 ||
      listen(listener->descriptor(), SOMAXCONN) != 0) {
    log::warning("cannot listen on {}: {}; other commands will not reach this process", path_.string(),
                 std::generic_category().message(errno));
    return;
  }
  acceptor_ = std::jthread{[this, listener](const std::stop_token& stop) {
    const std::stop_callback interrupt{stop, [&] { listener->interrupt(); }};
    Wakeup unheard;
    ThreadGroup clients{unheard};
    while (!stop.stop_requested()) {
      const int descriptor = accept4(listener->descriptor(), nullptr, nullptr, SOCK_CLOEXEC);
      if (descriptor < 0) {
        Wakeup{}.wait(100ms, stop);
        continue;
      }
      clients.start([this, descriptor](const std::stop_token& done) {
        Socket client{descriptor};
        answer(client, handler_, done);
      });
    }
  }};
}

Server::~Server() {
  std::error_code ignored;
  remove(path_, ignored);
}

std::optional<value> ask(const std::filesystem::path& path, const value& request, const ProgressHandler& progress,
                         const std::stop_token& stop) {
  Socket server;
  if (std::error_code ignored; !exists(path, ignored)) return std::nullopt;
  if (access(path.c_str(), W_OK) != 0 && errno == EACCES) {
    throw SetupError{fmt::format("the socket {} is that of another user's tailrace", path.string()),
                     "run this command as that user"};
  }
  if (!server.attach(connect, path)) return std::nullopt;
  const std::stop_callback interrupt{stop, [&] { server.interrupt(); }};
  server.send_line(request);
  while (const auto line = server.receive_line(kLongestReplyBytes)) {
    const object& message = object_at(*line, "");
    if (message.contains("result")) return message.at("result");
    if (message.contains("remedy")) throw SetupError{text_at(*line, "/error"), text_at(*line, "/remedy")};
    if (message.contains("error")) throw std::runtime_error{text_at(*line, "/error")};
    progress(text_at(*line, "/progress"), message.at("fraction").to_number<double>());
  }
  throw_if_stopped(stop);
  throw std::runtime_error{"the running tailrace ended, or fell silent, before it was done; run the command again"};
}

}  // namespace tailrace::control
