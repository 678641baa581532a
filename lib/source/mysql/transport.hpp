#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <span>
#include <string_view>

#include "lib/base/async.hpp"
#include "lib/source/mysql/errors.hpp"
#include "lib/source/mysql/tls.hpp"

namespace tailrace::mysql {

// The two ends could not agree on TLS, or one refused what the other sent.
class TlsFault : public Outage {
 public:
  using Outage::Outage;
};

// A TCP connection that can turn to TLS. Every wait ends at the time-out with Timeout, or on request with Stopped.
//
// OpenSSL reads and writes the socket itself, since Asio's TLS stream would take a system call and a copy for each
// record of 16 KiB. The process therefore has to ignore SIGPIPE.
class Transport {
 public:
  // `source` must outlive it.
  Transport(const SourceConfig& source, std::stop_token stop);

  Async<> connect();
  // Throws SetupError for an unusable file, or a certificate that the source's TLS mode does not accept.
  Async<> start_tls();
  bool encrypted() const { return tls_ != nullptr; }
  void set_timeout(std::chrono::milliseconds timeout) { timeout_ = timeout; }

  Async<size_t> read_some(std::span<char> room);
  Async<> write(std::string_view bytes);
  // Sends what fits without waiting, also after a stop request, and ignores any fault.
  void write_last(std::string_view bytes) noexcept { try_write(bytes); }

 private:
  using Socket = asio::ip::tcp::socket;

  // The outcome of a call that does not wait.
  struct Attempt {
    size_t bytes = 0;
    error_code error;
    Socket::wait_type needs = Socket::wait_read;  // What to wait for, if the error is would_block.
  };

  Attempt try_read(std::span<char> room);
  Attempt try_write(std::string_view bytes);
  template <typename Call>
  Attempt try_tls(Call call);
  Async<size_t> complete(const std::function<Attempt()>& attempt);
  Watchdog cancel_after(Clock::duration longest);
  [[noreturn]] void fail(error_code error) const;

  const SourceConfig& source_;
  const std::stop_token stop_;
  std::chrono::milliseconds timeout_;
  Socket socket_{EventLoop::instance().context()};
  Tls tls_;
};

}  // namespace tailrace::mysql
