#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace::mysql {

// The server's first packet.
struct Greeting {
  bool mariadb = false;
  unsigned version = 0;  // 80402 for 8.4.2.
  uint32_t connection_id = 0;
  uint32_t capabilities = 0;
  std::string nonce;
  std::string plugin;

  bool offers_tls() const;
};

// Throws ErrorReply if the server refuses the connection.
Greeting read_greeting(std::string_view packet);

inline constexpr std::string_view kClearPassword = "mysql_clear_password";

// The account logs in by a plugin that is not supported; what() is its name.
class UnknownPlugin : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The client's side of a login. With TLS, first send tls_request() and do the TLS handshake. Then send response(), and
// pass each reply to on_reply() until done().
class Login {
 public:
  Login(const Greeting& greeting, std::string user, std::string password, bool tls);

  // Lets the server ask for the password itself, by mysql_clear_password. Call it only if TLS verifies the server.
  void trust_server() { is_trusted_ = tls_; }

  std::string tls_request() const;
  std::string response();
  // The packet to send in answer, if any. Throws ErrorReply, UnknownPlugin and DecodeError.
  std::optional<std::string> on_reply(std::string_view packet);
  bool done() const { return awaited_ == Awaited::nothing; }

 private:
  enum class Awaited { verdict, cache_result, public_key, nothing };

  std::string switch_plugin(std::string_view request);
  std::string start_plugin();
  std::optional<std::string> continue_plugin(std::string_view data);
  std::string password_or_key_request(char key_request);

  std::string user_;
  std::string password_;
  bool tls_;
  bool is_trusted_ = false;
  uint32_t capabilities_;
  std::string plugin_;
  std::string nonce_;
  Awaited awaited_ = Awaited::verdict;
  std::vector<std::string> tried_;  // The plugins that the server switched to.
};

}  // namespace tailrace::mysql
