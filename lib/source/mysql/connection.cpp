#include "lib/source/mysql/connection.hpp"

#include <fmt/core.h>

#include "lib/base/log.hpp"
#include "lib/source/mysql/transport.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/mysql/framing.hpp"
#include "protocol/mysql/login.hpp"
#include "protocol/mysql/packets.hpp"
#include "protocol/mysql/result_reader.hpp"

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

}  // namespace

// Packets over a transport, with the protocol's errors turned into the connection's.
class Connection::Session {
 public:
  Session(const SourceConfig& source, const std::stop_token& stop)
      : transport{source, stop}, address_{source.address()} {
    try {
      log_in(source);
    } catch (const ErrorReply& reply) {
      throw_if_passing(reply);
      throw SetupError{fmt::format("{} refused the user \"{}\": {}", address_, source.user, describe(reply)),
                       std::string{login_remedy(reply.code)}};
    } catch (const UnknownPlugin& plugin) {
      throw SetupError{
          fmt::format("{} wants the user \"{}\" to log in by {}", address_, source.user, plugin.what()),
          "check the password, or give the account caching_sha2_password, mysql_native_password or ed25519"};
    } catch (const DecodeError& error) {
      throw SetupError{fmt::format("cannot log in to {}: {}", address_, error.what()),
                       "check that source.url has the host and port of a MySQL or MariaDB server"};
    }
  }

  // Saying goodbye keeps "Aborted connection" out of the server's log.
  ~Session() {
    if (idle_) transport.write_last(framer.frame_command(quit_command()));
  }

  void send(std::string_view command) {
    if (!idle_) throw Outage{fmt::format("the connection to {} was left in the middle of a reply", address_)};
    idle_ = false;
    transport.write(framer.frame_command(command));
  }

  // What `read` makes of the next packet.
  template <typename Read>
  auto receive(Read read) {
    try {
      return read(next_packet());
    } catch (const ErrorReply& reply) {
      throw_if_passing(reply);
      end_reply();
      throw ServerError{reply.code, describe(reply)};
    } catch (const DecodeError& error) {
      throw Outage{fmt::format("{} broke the protocol: {}", address_, error.what())};
    }
  }

  void end_reply() { idle_ = true; }

  Transport transport;
  Framer framer;
  Greeting greeting;

 private:
  static std::string describe(const ErrorReply& reply) {
    return fmt::format("{} (error {})", reply.what(), reply.code);
  }

  void throw_if_passing(const ErrorReply& reply) const {
    if (is_passing(reply.code)) throw Outage{fmt::format("{} answered: {}", address_, describe(reply))};
  }

  std::string_view next_packet() {
    while (true) {
      if (const auto packet = framer.next()) return *packet;
      framer.commit(transport.read_some(framer.room()));
    }
  }

  void log_in(const SourceConfig& source) {
    greeting = read_greeting(next_packet());
    const bool tls = source.tls != TlsMode::disabled && (source.tls != TlsMode::preferred || greeting.offers_tls());
    Login login{greeting, source.user, source.password, tls};
    if (tls) start_tls(login);
    transport.write(framer.frame_reply(login.response()));
    while (!login.done()) {
      if (const auto answer = login.on_reply(next_packet())) transport.write(framer.frame_reply(*answer));
    }
    end_reply();
  }

  void start_tls(const Login& login) {
    if (!greeting.offers_tls()) {
      throw SetupError{fmt::format("{} does not offer TLS", address_),
                       "give the server a certificate, or set source.tls = \"preferred\""};
    }
    // Bytes that came in the clear must not pass for part of the encrypted session.
    if (!framer.empty()) throw DecodeError{"more than a greeting came before TLS"};
    transport.write(framer.frame_reply(login.tls_request()));
    transport.start_tls();
  }

  std::string address_;
  bool idle_ = false;
};

Connection::Connection(const SourceConfig& source, const std::stop_token& stop) {
  try {
    session_ = std::make_unique<Session>(source, stop);
  } catch (const TlsFault& fault) {
    if (source.tls != TlsMode::preferred || !source.cert_file.empty()) {
      throw SetupError{fault.what(), "check that the server offers TLS 1.2 or later, and trusts any source.cert_file"};
    }
    // Old builds of MySQL 5.7 offer TLS, but only versions that OpenSSL has dropped.
    log::debug("{}; connecting without it", fault.what());
    auto plain = source;
    plain.tls = TlsMode::disabled;
    session_ = std::make_unique<Session>(plain, stop);
  }
  // A server may ignore the login's character set, and may default to transactions, which would freeze what is read.
  query("SET NAMES utf8mb4, autocommit = 1");
}

Connection::Connection(Connection&&) noexcept = default;
Connection& Connection::operator=(Connection&&) noexcept = default;
Connection::~Connection() = default;

bool Connection::mariadb() const { return session_->greeting.mariadb; }
unsigned Connection::version() const { return session_->greeting.version; }
uint32_t Connection::id() const { return session_->greeting.connection_id; }
bool Connection::encrypted() const { return session_->transport.encrypted(); }

void Connection::set_timeout(std::chrono::milliseconds timeout) { session_->transport.set_timeout(timeout); }

Rows Connection::query(std::string_view sql) {
  Rows rows;
  query(sql, [&](Row row) {
    auto& values = rows.emplace_back(row.size());
    for (size_t i = 0; i < row.size(); ++i) {
      if (row[i].has_value()) values[i] = row[i].text;
    }
  });
  return rows;
}

std::vector<ResultColumn> Connection::query(std::string_view sql, const std::function<void(Row)>& on_row) {
  session_->send(query_command(sql));
  ResultReader result;
  while (!result.done()) {
    if (const auto row = session_->receive([&](auto packet) { return result.on_packet(packet); })) on_row(*row);
  }
  session_->end_reply();
  return result.columns();
}

void Connection::register_replica(uint32_t server_id) {
  session_->send(register_replica_command(server_id));
  session_->receive(expect_ok);
  session_->end_reply();
}

void Connection::dump(uint32_t server_id, std::string_view file, uint32_t offset, bool wait_for_more) {
  session_->send(dump_command(server_id, file, offset, wait_for_more));
}

void Connection::dump_gtid(uint32_t server_id, std::string_view encoded_set, bool wait_for_more) {
  session_->send(dump_gtid_command(server_id, encoded_set, wait_for_more));
}

std::optional<std::string_view> Connection::next_event() { return session_->receive(read_event); }

bool Connection::event_buffered() const {
  try {
    return session_->framer.has_packet();
  } catch (const DecodeError&) {
    return true;  // next_event reports it at once.
  }
}

}  // namespace tailrace::mysql
