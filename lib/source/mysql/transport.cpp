#include "lib/source/mysql/transport.hpp"

#include <fmt/core.h>
#include <openssl/err.h>

#include <boost/asio/ssl/error.hpp>
#include <thread>

namespace tailrace::mysql {
namespace {

using asio::ip::tcp;

constexpr std::chrono::milliseconds kDefaultTimeout = 25s;

// getaddrinfo cannot be interrupted, so it runs on a thread that can be left behind. Asio's asynchronous resolver has
// one thread for all lookups, and a stuck one would hold up the rest.
Async<tcp::resolver::results_type> resolve(const SourceConfig& source, const std::stop_token& stop) {
  struct Lookup {
    tcp::resolver::results_type addresses;
    error_code error;
    AsyncWakeup ended;
  };
  const auto lookup = std::make_shared<Lookup>();
  std::thread{[lookup, host = source.host, port = std::to_string(source.port)] {
    tcp::resolver resolver{EventLoop::instance().context()};
    lookup->addresses = resolver.resolve(host, port, tcp::resolver::numeric_service, lookup->error);
    lookup->ended.notify();
  }}.detach();

  const bool has_ended = co_await lookup->ended.wait(kDefaultTimeout, stop);
  throw_if_stopped(stop);
  if (!has_ended) throw Timeout{fmt::format("cannot find {}: the name server is silent", source.address())};
  if (lookup->error) throw Outage{fmt::format("cannot find {}: {}", source.address(), lookup->error.message())};
  co_return lookup->addresses;
}

int int_size(size_t bytes) { return static_cast<int>(std::min<size_t>(bytes, INT_MAX)); }

// What the verdict of SSL_get_error comes to.
error_code tls_error(int verdict) {
  if (verdict == SSL_ERROR_WANT_READ || verdict == SSL_ERROR_WANT_WRITE) return asio::error::would_block;
  if (verdict == SSL_ERROR_SSL) return {static_cast<int>(ERR_get_error()), asio::error::get_ssl_category()};
  if (verdict == SSL_ERROR_SYSCALL && errno != 0) return {errno, boost::system::system_category()};
  return asio::error::eof;
}

}  // namespace

Transport::Transport(const SourceConfig& source, std::stop_token stop)
    : source_{source}, stop_{std::move(stop)}, timeout_{kDefaultTimeout} {}

// All connections share the loop's thread, and with it errno and OpenSSL's queue of errors.
template <typename Call>
Transport::Attempt Transport::try_tls(Call call) {
  ERR_clear_error();
  errno = 0;
  const int result = call(tls_.get());
  if (result > 0) return {static_cast<size_t>(result)};
  const int verdict = SSL_get_error(tls_.get(), result);
  return {0, tls_error(verdict), verdict == SSL_ERROR_WANT_WRITE ? Socket::wait_write : Socket::wait_read};
}

Async<> Transport::connect() {
  const auto addresses = co_await resolve(source_, stop_);
  error_code error;
  for (const tcp::endpoint address : addresses) {
    socket_.close(error);
    const Watchdog watchdog = cancel_after(kDefaultTimeout / std::ssize(addresses));
    co_await socket_.async_connect(address, into(error));
    throw_if_stopped(stop_);
    if (error == asio::error::operation_aborted) error = asio::error::timed_out;
    if (!error) socket_.set_option(tcp::no_delay{true}, error);
    if (!error) socket_.non_blocking(true, error);
    if (!error) co_return;
  }
  throw Outage{fmt::format("cannot connect to {}: {}", source_.address(), error.message())};
}

Async<> Transport::start_tls() {
  const std::function<void()> load_files = [this] { tls_ = make_tls(source_); };
  co_await run_on_thread(load_files);
  if (SSL_set_fd(tls_.get(), socket_.native_handle()) != 1) throw std::bad_alloc{};
  const std::function<Attempt()> shake_hands = [this] {
    const Attempt attempt = try_tls(SSL_connect);
    throw_if_untrusted(tls_.get(), source_);
    return attempt;
  };
  co_await complete(shake_hands);
}

Async<size_t> Transport::read_some(std::span<char> room) {
  const std::function<Attempt()> read = [&] { return try_read(room); };
  const size_t size = co_await complete(read);
  co_return size;
}

Async<> Transport::write(std::string_view bytes) {
  const std::function<Attempt()> write_some = [&] { return try_write(bytes); };
  while (!bytes.empty()) {
    const size_t size = co_await complete(write_some);
    bytes.remove_prefix(size);
  }
}

Transport::Attempt Transport::try_read(std::span<char> room) {
  Attempt attempt;
  if (!encrypted()) {
    attempt.bytes = socket_.read_some(asio::buffer(room.data(), room.size()), attempt.error);
    return attempt;
  }
  const auto read = [&](SSL* tls) {
    return SSL_read(tls, room.data() + attempt.bytes, int_size(room.size() - attempt.bytes));
  };
  attempt = try_tls(read);
  // This takes the records that came with the first. A failure among them comes again in the next call.
  while (!attempt.error && attempt.bytes < room.size() && SSL_has_pending(tls_.get()) == 1) {
    const int more = read(tls_.get());
    if (more <= 0) break;
    attempt.bytes += static_cast<size_t>(more);
  }
  return attempt;
}

Transport::Attempt Transport::try_write(std::string_view bytes) {
  if (encrypted()) return try_tls([&](SSL* tls) { return SSL_write(tls, bytes.data(), int_size(bytes.size())); });
  Attempt attempt{.needs = Socket::wait_write};
  attempt.bytes = socket_.write_some(asio::buffer(bytes), attempt.error);
  return attempt;
}

// Repeats an attempt until the socket lets it finish. One more follows the time-out, because the answer may have been
// waiting all along if this process was frozen.
Async<size_t> Transport::complete(const std::function<Attempt()>& attempt) {
  for (error_code wait_error;;) {
    throw_if_stopped(stop_);
    const Attempt outcome = attempt();
    if (!outcome.error) co_return outcome.bytes;
    if (outcome.error != asio::error::would_block) fail(outcome.error);
    if (wait_error) fail(wait_error);
    const Watchdog watchdog = cancel_after(timeout_);
    co_await socket_.async_wait(outcome.needs, into(wait_error));
  }
}

// Makes the pending operation fail with operation_aborted, at the time-out or on a stop request.
Watchdog Transport::cancel_after(Clock::duration longest) {
  return {longest, stop_, [this] {
            error_code ignored;
            socket_.cancel(ignored);
          }};
}

void Transport::fail(error_code error) const {
  const auto address = source_.address();
  if (error == asio::error::operation_aborted || error == asio::error::timed_out) {
    throw Timeout{fmt::format("{} was silent for {:g} s", address, in_seconds(timeout_))};
  }
  if (error == asio::error::eof) throw Outage{fmt::format("{} closed the connection", address)};
  if (error.category() == asio::error::get_ssl_category()) {
    throw TlsFault{fmt::format("TLS with {} failed: {}", address, error.message())};
  }
  throw Outage{fmt::format("the connection to {} broke: {}", address, error.message())};
}

}  // namespace tailrace::mysql
