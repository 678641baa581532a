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

// A blocking session with MySQL or MariaDB, in utf8mb4 and with no default database, for one thread at a time.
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
  // Streams the rows. A row's views last until `on_row` returns, and `on_row` must not use this connection.
  std::vector<ResultColumn> query(std::string_view sql, const std::function<void(Row)>& on_row);

  // Lists this connection in SHOW REPLICAS. A dump works without it.
  void register_replica(uint32_t server_id);
  // Each turns the connection into a stream of binlog events; a refusal comes from next_event. Set the session's
  // checksum and heartbeat variables first.
  void dump(uint32_t server_id, std::string_view file, uint32_t offset, bool wait_for_more);
  void dump_gtid(uint32_t server_id, std::string_view encoded_set, bool wait_for_more);

  // An event with its header and checksum, valid until the next call; nothing once the server ends the stream. A
  // server that shuts down does that too, also with `wait_for_more`.
  std::optional<std::string_view> next_event();
  // Whether next_event has its answer at hand, and so will not wait.
  bool event_buffered() const;

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace tailrace::mysql
