#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/secret_command.hpp"
#include "lib/config/rule.hpp"
#include "lib/config/schedule.hpp"

namespace tailrace {

enum class TlsMode { disabled, preferred, required, verify_ca, verify_identity };

struct SourceConfig {
  enum class Vendor { mysql, postgresql, odbc };
  enum class Mode { binlog, poll, notify, logical };

  Vendor vendor = Vendor::mysql;
  Mode mode = Mode::binlog;
  std::string host;  // Empty if the config has no source, which a dump does not need.
  uint16_t port = 3306;
  std::string user;
  std::string password;
  SecretCommand password_command;
  std::string database;
  std::string
      connection;       // For ODBC, the connection string with no user or password. `host` is what may be shown of it.
  std::string dialect;  // For ODBC. Empty to go by what the driver reports.
  std::string slot;     // For PostgreSQL's log. Empty for the default name.
  TlsMode tls = TlsMode::preferred;
  std::filesystem::path ca_file;
  std::filesystem::path cert_file;
  std::filesystem::path key_file;
  std::string timezone = "UTC";
  std::optional<uint32_t> server_id;
  bool report_only = false;          // reconcile = "report"
  uint64_t max_rows_per_second = 0;  // For backfills and reconciles; zero for no limit.
  size_t readers = 4;                // Connections for jobs.
  // The server that `read_url` names, with this one's settings. If set, tables are read there.
  std::shared_ptr<const SourceConfig> replica;

  // For one new connection. It may run the command.
  std::string current_password(const std::stop_token& stop) const {
    return password_command.is_set() ? password_command.run(stop) : password;
  }

  std::string address() const {
    if (vendor == Vendor::odbc) return host;
    const bool ipv6 = host.find(':') != std::string::npos;
    return (ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
  }
};

struct SinkConfig {
  std::string name = "default";
  std::vector<std::string> nodes;  // With no credentials and no slash at the end.
  std::filesystem::path file;      // In place of nodes: url = "file:PATH".
  std::string user;
  std::string password;
  SecretCommand password_command;
  std::string api_key;
  std::filesystem::path ca_file;
  std::string ca_fingerprint;  // SHA-256, as lower-case hex digits.
  std::string aws_region;
  std::string aws_service = "es";
  bool gzip = false;
  size_t concurrency = 2;
  size_t max_batch_bytes = 4 << 20;
  std::chrono::milliseconds timeout{25'000};  // The longest silence.
  bool stop_on_reject = false;                // on_reject = "stop"
  size_t max_dead_letters = 10'000;
};

struct StateConfig {
  std::filesystem::path path = "tailrace-state";
  std::string index;  // If set, it is used in place of the folder.
};

struct HttpConfig {
  std::string host;
  uint16_t port = 0;
};

// It has either `every` or `schedule`.
struct AuditConfig {
  std::chrono::milliseconds every{0};
  std::optional<Schedule> schedule;
  bool repair = true;
  uint64_t max_rows_per_second = 2000;  // Zero for no limit.
};

struct Config {
  std::filesystem::path file;   // Absolute; empty when only URLs were given.
  bool has_given_urls = false;  // --source or --sink was given.
  SourceConfig source;
  SinkConfig sink;
  std::vector<SinkConfig> sinks;
  StateConfig state;
  std::optional<HttpConfig> http;
  std::optional<AuditConfig> audit;
  std::vector<Rule> rules;
  // How long a one-shot command waits for a server that is down.
  std::chrono::milliseconds give_up_after{60'000};
};

}  // namespace tailrace
