#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <stop_token>
#include <string_view>

#include "lib/config/config.hpp"
#include "lib/source/mysql/errors.hpp"

namespace tailrace::mysql {

// The two ends could not agree on TLS, or one refused what the other sent.
class TlsFault : public Outage {
 public:
  using Outage::Outage;
};

// A TCP connection that can turn to TLS. Every wait ends at the time-out with Timeout, or on request with Stopped.
// OpenSSL writes to the socket itself, so the process has to ignore SIGPIPE.
class Transport {
 public:
  Transport(const SourceConfig& source, const std::stop_token& stop);
  ~Transport();

  // Throws SetupError for an unusable file, or a certificate that the source's TLS mode does not accept.
  void start_tls();
  bool encrypted() const;
  void set_timeout(std::chrono::milliseconds timeout);

  size_t read_some(std::span<char> room);
  void write(std::string_view bytes);
  // Sends what fits without waiting, also after a stop request, and ignores any fault.
  void write_last(std::string_view bytes) noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tailrace::mysql
