// Proxies on loopback that stand between tailrace and a server, and misbehave on request.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "test/harness/certificates.hpp"
#include "test/harness/http.hpp"

namespace tailrace::test {

class TcpProxy {
 public:
  explicit TcpProxy(uint16_t target_port);
  ~TcpProxy();

  uint16_t port() const;
  // Closes the present connections.
  void cut();
  // The present connections stay open and carry nothing more. New ones work.
  void silence();
  // New connections go there; zero closes them at once.
  void retarget(uint16_t target_port);
  // Each request waits this long, so that the server seems far away.
  void delay_requests(std::chrono::milliseconds delay);

  // Holds back the first reply that contains this text, until `release`. It cannot see into TLS.
  void hold_reply_with(const std::string& text);
  bool is_holding() const;
  void release();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

class HttpProxy {
 public:
  // Answers a request, on its connection's own thread. A reply with no status hangs up.
  using Handler = std::function<HttpReply(const HttpRequest&)>;

  // With an identity, it speaks HTTPS.
  explicit HttpProxy(std::string target_url, const std::optional<Identity>& identity = {});
  ~HttpProxy();

  std::string url() const;
  HttpReply forward(const HttpRequest& request) const;

  // Sets the handler of bulk requests, or of all; the rest is forwarded. What it refers to must outlive the proxy.
  void on_bulk(Handler handler);
  void on_any(Handler handler);
  void heal() { on_any({}); }
  // How many requests the handlers have been given.
  int handled() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A port on which every connection is refused for as long as this lives.
class ClosedPort {
 public:
  ClosedPort();
  ~ClosedPort();

  uint16_t port() const;
  std::string url() const { return "http://127.0.0.1:" + std::to_string(port()); }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A port that was free a moment ago, for tailrace to listen on.
inline uint16_t free_port() { return ClosedPort().port(); }

}  // namespace tailrace::test
