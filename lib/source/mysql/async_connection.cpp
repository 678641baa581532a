#include "lib/source/mysql/async_connection.hpp"

#include <fmt/core.h>

namespace tailrace::mysql {
namespace {

std::string_view login_remedy(uint16_t error_code) {
  switch (error_code) {
    case 1130: return "create the user for this host";
    // MySQL also says this of some names that have no account.
    case 1524: return "check that the user exists, and has a login plugin that the server has loaded";
    case 1820:
    case 1862: return "give the account a new password with ALTER USER";
    case 3118:
    case 4151: return "run ALTER USER ... ACCOUNT UNLOCK";
    case 3159: return "set source.tls = \"required\"";
    default: return "check the user and password under [source], and whether the account requires TLS or a certificate";
  }
}

// With the system's authorities, a certificate for any name at all would pass verify_ca.
bool proves_the_server(const SourceConfig& source) {
  return source.tls == TlsMode::verify_identity || (source.tls == TlsMode::verify_ca && !source.ca_file.empty());
}

const char* plugin_remedy(std::string_view plugin) {
  return plugin == kClearPassword
             ? R"(that sends the password itself, so set source.tls = "verify_identity", and source.ca_file)"
             : "check the password, or give the account caching_sha2_password, mysql_native_password or ed25519";
}

std::string describe_reply(const ErrorReply& reply) { return fmt::format("{} (error {})", reply.what(), reply.code); }

}  // namespace

AsyncConnection::AsyncConnection(const SourceConfig& source, const std::stop_token& stop)
    : source_{source}, transport_{source_, stop} {}

// Saying goodbye keeps "Aborted connection" out of the server's log.
AsyncConnection::~AsyncConnection() {
  if (idle_) transport_.write_last(framer_.frame_command(quit_command()));
}

Async<> AsyncConnection::open() {
  co_await transport_.connect();
  const std::string address = source_.address();
  try {
    co_await log_in();
  } catch (const ErrorReply& reply) {
    throw_if_transient(reply);
    throw SetupError{fmt::format("{} refused the user \"{}\": {}", address, source_.user, describe_reply(reply)),
                     std::string{login_remedy(reply.code)}};
  } catch (const UnknownPlugin& plugin) {
    throw SetupError{fmt::format("{} wants the user \"{}\" to log in by {}", address, source_.user, plugin.what()),
                     plugin_remedy(plugin.what())};
  } catch (const DecodeError& error) {
    throw SetupError{fmt::format("cannot log in to {}: {}", address, error.what()),
                     "check that source.url has the host and port of a MySQL or MariaDB server"};
  }
}

Async<> AsyncConnection::log_in() {
  co_await receive();
  greeting_ = read_greeting(framer_.next().value());
  const bool tls = source_.tls != TlsMode::disabled && (source_.tls != TlsMode::preferred || greeting_.offers_tls());
  Login login{greeting_, source_.user, source_.password, tls};
  if (proves_the_server(source_)) login.trust_server();
  if (tls) co_await start_tls(login);
  std::optional<std::string> answer = login.response();
  while (true) {
    if (answer) co_await send_reply(*answer);
    if (login.done()) break;
    co_await receive();
    answer = login.on_reply(framer_.next().value());
  }
  end_reply();
}

Async<> AsyncConnection::start_tls(const Login& login) {
  if (!greeting_.offers_tls()) {
    throw SetupError{fmt::format("{} does not offer TLS", source_.address()),
                     "give the server a certificate, or set source.tls = \"preferred\""};
  }
  // Bytes that came in the clear must not pass for part of the encrypted session.
  if (!framer_.empty()) throw DecodeError{"more than a greeting came before TLS"};
  const std::string request = login.tls_request();
  co_await send_reply(request);
  co_await transport_.start_tls();
}

Async<> AsyncConnection::send_reply(std::string_view payload) {
  const std::string frames = framer_.frame_reply(payload);
  co_await transport_.write(frames);
}

Async<> AsyncConnection::send(std::string_view command) {
  if (!idle_) throw Outage{fmt::format("the connection to {} was left in the middle of a reply", source_.address())};
  idle_ = false;
  const std::string frames = framer_.frame_command(command);
  co_await transport_.write(frames);
}

Async<> AsyncConnection::receive() {
  while (!has_packet()) {
    const std::span<char> room = framer_.room();
    const size_t size = co_await transport_.read_some(room);
    framer_.commit(size);
  }
}

Async<> AsyncConnection::request(std::string_view command) {
  co_await send(command);
  co_await receive();
}

bool AsyncConnection::has_packet() const {
  try {
    return framer_.has_packet();
  } catch (const DecodeError&) {
    return true;  // Whoever takes the packet gets the error.
  }
}

void AsyncConnection::throw_if_transient(const ErrorReply& reply) const {
  if (is_transient(reply.code)) throw Outage{fmt::format("{} answered: {}", source_.address(), describe_reply(reply))};
}

void AsyncConnection::fail(const ErrorReply& reply) {
  throw_if_transient(reply);
  end_reply();
  throw ServerError{reply.code, describe_reply(reply)};
}

void AsyncConnection::fail(const DecodeError& error) const {
  throw Outage{fmt::format("{} broke the protocol: {}", source_.address(), error.what())};
}

}  // namespace tailrace::mysql
