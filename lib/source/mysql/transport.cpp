#include "lib/source/mysql/transport.hpp"

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/error.hpp>
#include <condition_variable>
#include <functional>
#include <optional>
#include <thread>

namespace tailrace::mysql {
namespace {

namespace asio = boost::asio;
namespace ssl = asio::ssl;
using asio::ip::tcp;
using boost::system::error_code;
using std::chrono::milliseconds;

constexpr milliseconds kDefaultTimeout{25'000};
constexpr size_t kTlsReadBytes = 128 << 10;

// getaddrinfo cannot be interrupted, so it runs on a thread that can be left behind.
tcp::resolver::results_type resolve(const SourceConfig& source, const std::stop_token& stop) {
  struct Lookup {
    std::mutex mutex;
    std::condition_variable_any changed;
    std::optional<tcp::resolver::results_type> addresses;
    error_code error;
  };
  const auto lookup = std::make_shared<Lookup>();
  std::thread{[lookup, host = source.host, port = std::to_string(source.port)] {
    asio::io_context io;
    auto addresses = tcp::resolver{io}.resolve(host, port, tcp::resolver::numeric_service, lookup->error);
    const std::scoped_lock lock{lookup->mutex};
    lookup->addresses = std::move(addresses);
    lookup->changed.notify_one();
  }}.detach();

  std::unique_lock lock{lookup->mutex};
  lookup->changed.wait_for(lock, stop, kDefaultTimeout, [&] { return lookup->addresses.has_value(); });
  if (stop.stop_requested()) throw Stopped{};
  const auto& addresses = lookup->addresses;
  if (!addresses) throw Timeout{fmt::format("cannot find {}: the name server is silent", source.address())};
  if (lookup->error) throw Outage{fmt::format("cannot find {}: {}", source.address(), lookup->error.message())};
  return *addresses;
}

bool verifies(const SourceConfig& source) {
  return source.tls == TlsMode::verify_ca || source.tls == TlsMode::verify_identity;
}

ssl::context make_tls_context(const SourceConfig& source) {
  ssl::context context{ssl::context::tls_client};
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  // Packets have their own framing, so a stream that is cut short cannot pass for a whole one.
  SSL_CTX_set_options(context.native_handle(), SSL_OP_IGNORE_UNEXPECTED_EOF);
#if OPENSSL_VERSION_NUMBER < 0x30500000  // Later ones begin with a post-quantum group, which is worth its cost.
  // The default groups in another order. MySQL turns down X25519 and asks for P-384, at 10 ms a connection.
  SSL_CTX_set1_groups_list(context.native_handle(),
                           "P-256:X25519:X448:P-521:P-384:ffdhe2048:ffdhe3072:ffdhe4096:ffdhe6144:ffdhe8192");
#endif
  SSL_CTX_set_read_ahead(context.native_handle(), 1);
  SSL_CTX_set_default_read_buffer_len(context.native_handle(), kTlsReadBytes);
  context.set_password_callback([](size_t, ssl::context::password_purpose) { return std::string{}; });
  error_code error;
  const auto check = [&](std::string_view key, const std::filesystem::path& file, std::string_view content) {
    if (!error) return;
    throw SetupError{fmt::format("source.{} {} is unusable: {}", key, file.string(), error.message()),
                     fmt::format("give a PEM file with {}", content)};
  };
  if (verifies(source)) {
    context.set_verify_mode(ssl::verify_peer);
    source.ca_file.empty() ? context.set_default_verify_paths(error) : context.load_verify_file(source.ca_file, error);
    check("ca_file", source.ca_file, "the certificate of the authority that signed the server's");
  }
  if (!source.cert_file.empty()) {
    context.use_certificate_chain_file(source.cert_file, error);
    check("cert_file", source.cert_file, "the client's certificate");
    context.use_private_key_file(source.key_file, ssl::context::pem, error);
    check("key_file", source.key_file, "that certificate's key, without a passphrase");
  }
  return context;
}

void name_the_server(SSL* tls, const SourceConfig& source) {
  error_code not_an_address;
  asio::ip::make_address(source.host, not_an_address);
  const char* const host = source.host.c_str();
  if (not_an_address) SSL_set_tlsext_host_name(tls, host);
  if (source.tls == TlsMode::verify_identity && SSL_set1_host(tls, host) != 1) {
    throw SetupError{fmt::format("no certificate can be checked for the host {}", host), "correct source.url"};
  }
}

void throw_if_untrusted(const SSL* tls, const SourceConfig& source) {
  const long verdict = SSL_get_verify_result(tls);
  if (!verifies(source) || verdict == X509_V_OK) return;
  const bool misnamed = verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
  throw SetupError{
      fmt::format("the TLS certificate of {} is refused: {}", source.address(), X509_verify_cert_error_string(verdict)),
      misnamed ? "use a name that the certificate holds in source.url, or set source.tls = \"verify_ca\""
               : "give the server a valid certificate, and set source.ca_file to the authority that signed it"};
}

int int_size(size_t bytes) { return static_cast<int>(std::min<size_t>(bytes, INT_MAX)); }

// What the verdict of SSL_get_error comes to.
error_code tls_error(int verdict) {
  if (verdict == SSL_ERROR_SSL) return {static_cast<int>(ERR_get_error()), asio::error::get_ssl_category()};
  if (verdict == SSL_ERROR_SYSCALL && errno != 0) return {errno, boost::system::system_category()};
  return asio::error::eof;
}

}  // namespace

struct Transport::State {
  struct Outcome {
    error_code error;
    size_t bytes = 0;
  };

  State(SourceConfig config, std::stop_token token) : source{std::move(config)}, stop{std::move(token)} {}

  // Runs the operation that `start` begins. Closing the socket is what ends it early, on a stop or a time-out.
  template <typename Start>
  Outcome await(milliseconds limit, Start start) {
    if (stop.stop_requested()) throw Stopped{};
    Outcome outcome;
    start([&outcome](error_code error, size_t bytes = 0) { outcome = {error, bytes}; });
    io.restart();
    io.run_for(limit);
    io.poll();  // If this process was frozen, the answer may have been waiting all along.
    if (!io.stopped()) {
      close();
      io.run();
      outcome.error = asio::error::timed_out;
    }
    if (outcome.error && stop.stop_requested()) throw Stopped{};
    return outcome;
  }

  // Repeats a call of OpenSSL until the socket lets it finish. Asio's own stream would take a system call and a
  // copy for each record of 16 KiB.
  template <typename Call>
  Outcome await_tls(Call call) {
    if (stop.stop_requested()) throw Stopped{};
    while (socket.is_open()) {
      ERR_clear_error();
      const int result = call(tls.get());
      if (result > 0) return {{}, static_cast<size_t>(result)};
      const int verdict = SSL_get_error(tls.get(), result);
      if (verdict != SSL_ERROR_WANT_READ && verdict != SSL_ERROR_WANT_WRITE) return {tls_error(verdict)};
      const auto readiness = verdict == SSL_ERROR_WANT_READ ? tcp::socket::wait_read : tcp::socket::wait_write;
      const Outcome waited = await(timeout, [&](auto done) { socket.async_wait(readiness, done); });
      if (waited.error) return waited;
    }
    return {asio::error::not_connected};
  }

  size_t bytes_of(const Outcome& outcome) const {
    if (outcome.error) fail(outcome.error);
    return outcome.bytes;
  }

  [[noreturn]] void fail(error_code error) const {
    const auto address = source.address();
    if (error == asio::error::timed_out) {
      throw Timeout{fmt::format("{} was silent for {:g} s", address, std::chrono::duration<double>{timeout}.count())};
    }
    if (error == asio::error::eof) {
      throw Outage{fmt::format("{} closed the connection", address)};
    }
    if (error.category() == asio::error::get_ssl_category()) {
      throw TlsFault{fmt::format("TLS with {} failed: {}", address, error.message())};
    }
    throw Outage{fmt::format("the connection to {} broke: {}", address, error.message())};
  }

  void close() {
    error_code ignored;
    socket.close(ignored);
  }

  SourceConfig source;
  std::stop_token stop;
  milliseconds timeout = kDefaultTimeout;
  asio::io_context io{1};
  tcp::socket socket{io};
  std::unique_ptr<SSL, decltype(&SSL_free)> tls{nullptr, SSL_free};
  std::stop_callback<std::function<void()>> on_stop{stop, [this] { asio::post(io, [this] { close(); }); }};
};

Transport::Transport(const SourceConfig& source, const std::stop_token& stop)
    : state_{std::make_unique<State>(source, stop)} {
  const auto addresses = resolve(source, stop);
  error_code error;
  for (const auto& address : addresses) {
    state_->close();
    const auto connect = [&](auto done) { state_->socket.async_connect(address, done); };
    error = state_->await(kDefaultTimeout / std::ssize(addresses), connect).error;
    if (!error) state_->socket.set_option(tcp::no_delay{true}, error);
    if (!error) state_->socket.non_blocking(true, error);
    if (!error) return;
  }
  throw Outage{fmt::format("cannot connect to {}: {}", source.address(), error.message())};
}

Transport::~Transport() = default;

void Transport::start_tls() {
  auto context = make_tls_context(state_->source);  // The connection takes its own reference.
  state_->tls.reset(SSL_new(context.native_handle()));
  SSL* const tls = state_->tls.get();
  if (tls == nullptr || SSL_set_fd(tls, state_->socket.native_handle()) != 1) throw std::bad_alloc{};
  name_the_server(tls, state_->source);
  const auto error = state_->await_tls(SSL_connect).error;
  throw_if_untrusted(tls, state_->source);
  if (error) state_->fail(error);
}

bool Transport::encrypted() const { return state_->tls != nullptr; }

void Transport::set_timeout(milliseconds timeout) { state_->timeout = timeout; }

size_t Transport::read_some(std::span<char> room) {
  if (!encrypted()) {
    const auto read = [&](auto done) { state_->socket.async_read_some(asio::buffer(room.data(), room.size()), done); };
    return state_->bytes_of(state_->await(state_->timeout, read));
  }
  size_t size = 0;
  const auto read = [&](SSL* tls) { return SSL_read(tls, room.data() + size, int_size(room.size() - size)); };
  size = state_->bytes_of(state_->await_tls(read));
  // The records that came with it. A failure among them comes again in the next call.
  for (int more = 0; size < room.size() && SSL_has_pending(state_->tls.get()) == 1; size += more) {
    more = read(state_->tls.get());
    if (more <= 0) break;
  }
  return size;
}

void Transport::write(std::string_view bytes) {
  const auto plain = [&](auto done) { state_->socket.async_write_some(asio::buffer(bytes), done); };
  const auto secure = [&](SSL* tls) { return SSL_write(tls, bytes.data(), int_size(bytes.size())); };
  while (!bytes.empty()) {
    bytes.remove_prefix(
        state_->bytes_of(encrypted() ? state_->await_tls(secure) : state_->await(state_->timeout, plain)));
  }
}

void Transport::write_last(std::string_view bytes) noexcept {
  error_code ignored;
  if (!encrypted()) {
    state_->socket.write_some(asio::buffer(bytes), ignored);
  } else if (state_->socket.is_open()) {
    SSL_write(state_->tls.get(), bytes.data(), int_size(bytes.size()));
  }
}

}  // namespace tailrace::mysql
