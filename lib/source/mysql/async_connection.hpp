#pragma once

#include "lib/source/mysql/transport.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/mysql/framing.hpp"
#include "protocol/mysql/login.hpp"
#include "protocol/mysql/packets.hpp"

namespace tailrace::mysql {

// The coroutines behind a Connection: they log in, and move packets over a transport. They throw the errors that
// Connection lists. While none of them runs, any one thread may take the packets that have arrived.
class AsyncConnection {
 public:
  AsyncConnection(const SourceConfig& source, const std::stop_token& stop);
  AsyncConnection(const AsyncConnection&) = delete;
  ~AsyncConnection();

  // Connects, turns to TLS if the source's mode says so, and logs in.
  Async<> open();

  const Greeting& greeting() const { return greeting_; }
  bool encrypted() const { return transport_.encrypted(); }
  void set_timeout(std::chrono::milliseconds timeout) { transport_.set_timeout(timeout); }

  Async<> send(std::string_view command);
  // Reads until a whole packet is at hand, and with it as many more as have arrived.
  Async<> receive();
  // Sends, and then receives.
  Async<> request(std::string_view command);

  // Passes the next packet to `read`, or returns false if none is at hand. The packet lasts until the next receive().
  template <typename Read>
  bool take_packet(Read read) {
    try {
      const auto packet = framer_.next();
      if (packet) read(*packet);
      return packet.has_value();
    } catch (const ErrorReply& reply) {
      fail(reply);
    } catch (const DecodeError& error) {
      fail(error);
    }
  }

  // Allows the next command.
  void end_reply() { idle_ = true; }

 private:
  Async<> log_in();
  Async<> start_tls(const Login& login);
  Async<> send_reply(std::string_view payload);
  bool has_packet() const;
  void throw_if_transient(const ErrorReply& reply) const;
  [[noreturn]] void fail(const ErrorReply& reply);
  [[noreturn]] void fail(const DecodeError& error) const;

  const SourceConfig source_;
  Transport transport_;
  Framer framer_;
  Greeting greeting_;
  bool idle_ = false;
};

}  // namespace tailrace::mysql
