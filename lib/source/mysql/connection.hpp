#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "lib/config/config.hpp"
#include "lib/source/mysql/errors.hpp"
#include "protocol/mysql/result_column.hpp"
#include "protocol/row.hpp"

namespace tailrace::mysql {

using Rows = std::vector<std::vector<std::optional<std::string>>>;

class AsyncConnection;

// A session with MySQL or MariaDB, in utf8mb4 and with no default database, for one worker thread at a time. Its I/O
// runs on the event loop while the caller waits, so it must not be called on the loop.
//
// A call throws ServerError where the server refuses it, Outage where the server is away, busy or unintelligible, and
// Stopped as soon as a stop is requested. After any exception but a query's ServerError, open a new connection.
class Connection {
 public:
  // Connects and logs in. Throws SetupError where the account or the TLS settings are at fault.
  Connection(const SourceConfig& source, const std::stop_token& stop);
  Connection(Connection&&) noexcept;
  Connection& operator=(Connection&&) noexcept;
  ~Connection();

  bool mariadb() const;
  unsigned version() const;  // 80402 for 8.4.2.
  uint32_t id() const;       // As in SHOW PROCESSLIST.
  bool encrypted() const;

  // The longest silence before a Timeout; 25 s at first.
  void set_timeout(std::chrono::milliseconds timeout);

  Rows query(std::string_view sql);
  // Streams the rows to `on_row`, on the caller's thread. A row's views last until it returns, and it must not use
  // this connection.
  std::vector<ResultColumn> query(std::string_view sql, const std::function<void(Row)>& on_row);

  // Lists this connection in SHOW REPLICAS. A dump works without it.
  void register_replica(uint32_t server_id);
  // Each turns the connection into a stream of binlog events; ReadAhead receives them, or the refusal. Set the
  // session's checksum and heartbeat variables first.
  void dump(uint32_t server_id, std::string_view file, uint32_t offset, bool wait_for_more);
  void dump_gtid(uint32_t server_id, std::string_view encoded_set, bool wait_for_more);

 private:
  friend class ReadAhead;

  std::unique_ptr<AsyncConnection> async_;
};

}  // namespace tailrace::mysql
