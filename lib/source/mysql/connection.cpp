#include "lib/source/mysql/connection.hpp"

#include "lib/base/log.hpp"
#include "lib/source/mysql/async_connection.hpp"
#include "protocol/mysql/result_reader.hpp"

namespace tailrace::mysql {
namespace {

std::unique_ptr<AsyncConnection> open_connection(SourceConfig source, const std::stop_token& stop) {
  // This may wait for a command, which the event loop must not do.
  source.password = source.current_password(stop);
  auto connection = std::make_unique<AsyncConnection>(source, stop);
  run_on_loop(connection->open());
  return connection;
}

}  // namespace

Connection::Connection(const SourceConfig& source, const std::stop_token& stop) {
  try {
    async_ = open_connection(source, stop);
  } catch (const TlsFault& fault) {
    if (source.tls != TlsMode::preferred || !source.cert_file.empty()) {
      throw SetupError{fault.what(), "check that the server offers TLS 1.2 or later, and trusts any source.cert_file"};
    }
    // Old builds of MySQL 5.7 offer TLS, but only versions that OpenSSL has dropped.
    log::debug("{}; connecting without it", fault.what());
    auto plain = source;
    plain.tls = TlsMode::disabled;
    async_ = open_connection(std::move(plain), stop);
  }
  // A server may ignore the login's character set, and may default to transactions, which would freeze what is read.
  query("SET NAMES utf8mb4, autocommit = 1");
}

Connection::Connection(Connection&&) noexcept = default;
Connection& Connection::operator=(Connection&&) noexcept = default;
Connection::~Connection() = default;

bool Connection::mariadb() const { return async_->greeting().mariadb; }
unsigned Connection::version() const { return async_->greeting().version; }
uint32_t Connection::id() const { return async_->greeting().connection_id; }
bool Connection::encrypted() const { return async_->encrypted(); }

void Connection::set_timeout(std::chrono::milliseconds timeout) { async_->set_timeout(timeout); }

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

// The loop fills the buffer with one large read, and this thread then takes all of its rows.
std::vector<ResultColumn> Connection::query(std::string_view sql, const std::function<void(Row)>& on_row) {
  run_on_loop(async_->request(query_command(sql)));
  ResultReader result;
  while (!result.done()) {
    std::optional<Row> row;
    if (!async_->take_packet([&](auto packet) { row = result.on_packet(packet); })) run_on_loop(async_->receive());
    if (row) on_row(*row);
  }
  async_->end_reply();
  return result.columns();
}

void Connection::register_replica(uint32_t server_id) {
  run_on_loop(async_->request(register_replica_command(server_id)));
  async_->take_packet(expect_ok);
  async_->end_reply();
}

void Connection::dump(uint32_t server_id, std::string_view file, uint32_t offset, bool wait_for_more) {
  run_on_loop(async_->send(dump_command(server_id, file, offset, wait_for_more)));
}

void Connection::dump_gtid(uint32_t server_id, std::string_view encoded_set, bool wait_for_more) {
  run_on_loop(async_->send(dump_gtid_command(server_id, encoded_set, wait_for_more)));
}

}  // namespace tailrace::mysql
