#include "lib/source/postgres/connection.hpp"

#include <fmt/format.h>
#include <libpq-fe.h>
#include <openssl/x509.h>
#include <poll.h>

#include <algorithm>
#include <random>

#include "lib/base/log.hpp"

namespace tailrace::postgres {
namespace {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

constexpr int kOldestServer = 12'00'00;
constexpr auto kLongestLogin = 10s;
constexpr auto kUsualTimeout = 25s;
constexpr auto kLongestProbe = 2s;
constexpr int kPoolerProbes = 8;
constexpr auto kLongestTrustedIdle = 1s;
constexpr auto kStopCheckEvery = 50ms;

const char* ssl_mode(TlsMode mode) {
  switch (mode) {
    case TlsMode::disabled: return "disable";
    case TlsMode::preferred: return "prefer";
    case TlsMode::required: return "require";
    case TlsMode::verify_ca: return "verify-ca";
    case TlsMode::verify_identity: break;
  }
  return "verify-full";
}

PGconn* start_connecting(const SourceConfig& source, const std::string& password, Connection::Purpose purpose) {
  const bool verifies = source.tls == TlsMode::verify_ca || source.tls == TlsMode::verify_identity;
  const std::string port = std::to_string(source.port);
  const std::pair<const char*, const char*> settings[]{
      {"host", source.host.c_str()},
      {"port", port.c_str()},
      {"dbname", source.database.c_str()},
      {"user", source.user.c_str()},
      {"password", password.c_str()},
      {"application_name", "tailrace"},
      {"replication", purpose == Connection::Purpose::replication ? "database" : ""},
      {"client_encoding", "UTF8"},
      {"gssencmode", "disable"},
      {"sslmode", ssl_mode(source.tls)},
      {"sslrootcert", verifies && source.ca_file.empty() ? X509_get_default_cert_file() : source.ca_file.c_str()},
      {"sslcert", source.cert_file.c_str()},
      {"sslkey", source.key_file.c_str()},
      {nullptr, nullptr}};
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : settings) {
    keys.push_back(key);
    values.push_back(value);
  }
  return PQconnectStartParams(keys.data(), values.data(), 0);
}

// The later lines of libpq's messages are hints for its own users, and places in the server's code.
std::string first_line(std::string_view message) { return std::string{message.substr(0, message.find('\n'))}; }

bool is_transient(std::string_view sqlstate) {
  constexpr std::string_view kCodes[]{
      "08",     // The connection failed.
      "40",     // Lost to a deadlock, or to recovery on a standby.
      "53",     // Out of memory, disk or connections.
      "55P03",  // A lock was not granted in time.
      "57",     // Cancelled, or shutting down.
      "58",     // An I/O error.
  };
  return sqlstate.empty() || std::ranges::any_of(kCodes, [&](auto code) { return sqlstate.starts_with(code); });
}

}  // namespace

Connection::Connection(const SourceConfig& source, std::stop_token stop, Purpose purpose,
                       std::chrono::milliseconds timeout)
    : source_{source},
      stop_{std::move(stop)},
      timeout_{timeout},
      connection_{start_connecting(source, source.current_password(stop_), purpose), PQfinish} {
  if (!connection_) throw std::bad_alloc{};
  const auto log_notice = [](void*, const char* notice) { log::debug("PostgreSQL: {}", first_line(notice)); };
  PQsetNoticeProcessor(connection_.get(), log_notice, nullptr);
  // Only a verbose message of a failed login holds its SQLSTATE.
  PQsetErrorVerbosity(connection_.get(), PQERRORS_VERBOSE);
  connect();
}

Connection::Connection(const SourceConfig& source, std::stop_token stop, Purpose purpose)
    : Connection{source, std::move(stop), purpose, kLongestLogin} {
  if (server_version() < kOldestServer)
    throw SetupError{fmt::format("the PostgreSQL at {} is too old", source.address()), "use version 12 or later"};
  // This comes before any setting, which a pooler would pass on to its other clients.
  if (purpose == Purpose::queries && is_behind_pooler() && shares_its_session()) {
    throw SetupError{
        fmt::format("{} is a pooler in transaction or statement mode, and tailrace needs a session of its own",
                    source.address()),
        "connect to PostgreSQL directly, or give this user pool_mode = session"};
  }
  // SQL_ASCII stores any bytes. The server would fail a whole query for one that is not UTF-8, so take them as they
  // are.
  if (stores_any_bytes()) execute("SET client_encoding = 'SQL_ASCII'");
  // With row security off, a policy that would hide rows fails the query, and so deletes no documents. The server's
  // probes end a session whose client has vanished.
  execute(fmt::format(
      "SET {}; SET row_security = off; SET lock_timeout = '2s'; SET default_transaction_isolation = 'read committed';"
      "SET jit = off; SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3",
      fmt::join(kSpellingSettings, "; SET ")));
  timeout_ = kUsualTimeout;
}

// A pooler makes up the process id that it sends at the login.
bool Connection::is_behind_pooler() {
  return query("SELECT pg_backend_pid()").at(0).at(0) != std::to_string(PQbackendPID(connection_.get()));
}

// No pooler tells its mode, so this sets a harmless variable and checks who sees it. If the pool hands out its sessions
// in turn, this client stops seeing the variable. If it reuses the latest session, a second client sees it.
bool Connection::shares_its_session() {
  const std::string token = std::to_string(std::random_device{}());
  const auto sees_token = [&](Connection& client) {
    return client.query("SELECT current_setting('tailrace.session', true)").at(0).at(0) == token;
  };
  const auto in_any_round = [](auto&& test) {
    for (int round = 0; round < kPoolerProbes; ++round) {
      if (test()) return true;
    }
    return false;
  };
  execute(fmt::format("SET tailrace.session = '{}'", token));
  try {
    Connection other{source_, stop_, Purpose::queries, kLongestProbe};
    if (in_any_round([&] { return sees_token(other) || !sees_token(*this); })) return true;
  } catch (const Outage&) {
    // A pool in session mode may have no session left for a second client.
  }
  return in_any_round([&] { return !sees_token(*this); });
}

void Connection::connect() {
  if (PQstatus(connection_.get()) == CONNECTION_BAD) explain_failed_login();
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK; step = PQconnectPoll(connection_.get())) {
    if (step == PGRES_POLLING_FAILED) explain_failed_login();
    wait_or_fail(step == PGRES_POLLING_READING ? POLLIN : POLLOUT);
  }
  require(PQsetnonblocking(connection_.get(), 1) == 0);
}

void Connection::explain_failed_login() const {
  constexpr std::pair<std::string_view, const char*> kRemedies[]{
      {" 28P01: ", "correct the user and the password under [source]"},
      {"no password supplied", "set password under [source]"},
      {" 28000: ", "correct the user under [source], or let it in by pg_hba.conf"},
      {" 3D000: ", "correct the database in source.url"},
      {" 42501: ", "GRANT CONNECT on the database to the user"},
      {"does not support SSL", "turn on ssl on the server, or set source.tls = \"preferred\""},
      {"does not match host name", "use a name that the certificate holds, or set source.tls = \"verify_ca\""},
      {"certificate", "set source.ca_file to the authority that signed the server's certificate, and check cert_file"},
      {"private key", "give a PEM file that only its owner can read as source.key_file"}};
  const std::string_view message = PQerrorMessage(connection_.get());
  for (const auto& [symptom, remedy] : kRemedies) {
    const size_t found = message.find(symptom);
    if (found != message.npos) throw SetupError{first_line(message.substr(message.rfind('\n', found) + 1)), remedy};
  }
  throw Outage{first_line(message)};
}

void Connection::explain(const PGresult* failure) const {
  const auto field = [&](int code) -> std::string {
    const char* text = PQresultErrorField(failure, code);
    return text != nullptr ? text : "";
  };
  const std::string sqlstate = field(PG_DIAG_SQLSTATE);
  const std::string message =
      fmt::format("PostgreSQL at {}: {}", source_.address(),
                  sqlstate.empty() ? first_line(PQresultErrorMessage(failure)) : field(PG_DIAG_MESSAGE_PRIMARY));
  if (is_transient(sqlstate) || field(PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR") throw Outage{message};
  throw Refusal{sqlstate, message,
                sqlstate == "42501" ? fmt::format("grant that to the role {}", PQuser(connection_.get()))
                                    : "mend that on the server"};
}

void Connection::require(int succeeded) const {
  if (succeeded != 0) return;
  throw Outage{
      fmt::format("lost the connection to {}: {}", source_.address(), first_line(PQerrorMessage(connection_.get())))};
}

bool Connection::wait(short events, Clock::duration longest) const {
  const auto deadline = Clock::now() + longest;
  for (auto left = longest; left > 0s; left = deadline - Clock::now()) {
    throw_if_stopped(stop_);
    pollfd socket{PQsocket(connection_.get()), events, 0};
    const auto slice = std::min(std::chrono::ceil<std::chrono::milliseconds>(left), kStopCheckEvery);
    if (poll(&socket, 1, static_cast<int>(slice.count())) > 0) return true;
  }
  return false;
}

void Connection::wait_or_fail(short events) const {
  if (!wait(events, timeout_))
    throw Outage{fmt::format("{} was silent for {:.0f} s", source_.address(), in_seconds(timeout_))};
}

void Connection::flush() {
  while (const int unsent = PQflush(connection_.get())) {
    require(unsent > 0);
    wait_or_fail(POLLIN | POLLOUT);
    require(PQconsumeInput(connection_.get()));
  }
}

// Sends what is queued, and reads to the end of the reply, or to the start of a COPY.
void Connection::collect(const OnResult& on_result) {
  flush();
  PGconn* const connection = connection_.get();
  Result failure{nullptr, PQclear};
  while (true) {
    while (PQisBusy(connection) != 0) {
      wait_or_fail(POLLIN);
      const int received = PQconsumeInput(connection);
      if (received == 0 && failure) explain(failure.get());
      require(received);
    }
    Result result{PQgetResult(connection), PQclear};
    if (!result || PQresultStatus(result.get()) == PGRES_COPY_BOTH || PQresultStatus(result.get()) == PGRES_COPY_IN)
      break;
    if (PQresultStatus(result.get()) != PGRES_FATAL_ERROR) {
      on_result(result.get());
    } else if (!failure) {
      failure = std::move(result);
    }
  }
  last_reply_ = Clock::now();
  if (failure) explain(failure.get());
}

int Connection::server_version() const { return PQserverVersion(connection_.get()); }

std::string_view Connection::server_encoding() const {
  const char* encoding = PQparameterStatus(connection_.get(), "server_encoding");
  return encoding != nullptr ? encoding : "";
}

void Connection::execute(const std::string& script) {
  require(PQsendQuery(connection_.get(), script.c_str()));
  collect([](const PGresult*) {});
}

void Connection::stream(const std::string& sql, const std::vector<std::string>& parameters, const OnResult& on_row) {
  std::vector<const char*> values(parameters.size());
  std::ranges::transform(parameters, values.begin(), &std::string::c_str);
  require(PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr, values.data(),
                            nullptr, nullptr, 0));
  require(PQsetSingleRowMode(connection_.get()));
  collect([&](const PGresult* result) {
    if (PQresultStatus(result) == PGRES_SINGLE_TUPLE) on_row(result);
  });
}

Rows Connection::query(const std::string& sql, const std::vector<std::string>& parameters) {
  Rows rows;
  stream(sql, parameters, [&](const PGresult* result) {
    auto& row = rows.emplace_back();
    for (int place = 0; place < PQnfields(result); ++place) row.emplace_back(PQgetvalue(result, 0, place));
  });
  return rows;
}

void Connection::describe(const std::string& sql, const OnResult& on_columns) {
  require(PQsendPrepare(connection_.get(), "", sql.c_str(), 0, nullptr));
  collect([](const PGresult*) {});
  require(PQsendDescribePrepared(connection_.get(), ""));
  collect(on_columns);
}

void Connection::test_if_idle() {
  if (Clock::now() - last_reply_ < kLongestTrustedIdle) return;
  const auto usual_timeout = std::exchange(timeout_, kShortTimeout);
  execute("");
  timeout_ = usual_timeout;
}

bool Connection::await_notification(Clock::duration longest) {
  const auto take_all = [&] {
    bool any = false;
    for (; PGnotify* notification = PQnotifies(connection_.get()); any = true) PQfreemem(notification);
    return any;
  };
  if (take_all()) return true;
  if (wait(POLLIN, longest)) require(PQconsumeInput(connection_.get()));
  return take_all();
}

}  // namespace tailrace::postgres
