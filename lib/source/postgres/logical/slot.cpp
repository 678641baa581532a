#include "lib/source/postgres/logical/slot.hpp"

#include <fmt/core.h>

#include "lib/base/digest.hpp"
#include "lib/source/postgres/types.hpp"

namespace tailrace::postgres {
namespace {

constexpr size_t kLongestName = 63;
constexpr size_t kDigestDigits = 8;
// A process that has just ended leaves its session behind for a moment.
constexpr auto kLongestRelease = 3s;

// Servers before version 13 have no wal_status.
constexpr std::string_view kSlotState = R"(
  SELECT database = current_database() AND plugin = 'pgoutput',
    restart_lsn IS NULL OR to_jsonb(s) ->> 'wal_status' = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
    coalesce(confirmed_flush_lsn, '0/0'), greatest(pg_current_wal_lsn() - restart_lsn, 0)::int8, active_pid,
    (SELECT application_name FROM pg_stat_activity WHERE pid = active_pid)
  FROM pg_replication_slots s WHERE slot_name = $1)";

// The digest keeps names apart that differ only in what a slot's name cannot hold.
std::string as_slot_name(const std::string& wanted) {
  std::string name = lower_case(wanted);
  std::ranges::replace_if(
      name, [](char byte) { return (byte < 'a' || byte > 'z') && (byte < '0' || byte > '9'); }, '_');
  if (name == wanted && name.size() <= kLongestName) return name;
  return name.substr(0, kLongestName - kDigestDigits - 1) + "_" + sha256_hex(wanted).substr(0, kDigestDigits);
}

}  // namespace

std::string slot_name(const Config& config, Connection& connection) {
  const std::string& given = config.source.slot;
  if (!given.empty())
    return as_slot_name(config.sink.name == SinkConfig{}.name ? given : given + "_" + config.sink.name);
  const std::string database = connection.query("SELECT current_database()").at(0).at(0);
  return as_slot_name(fmt::format("tailrace_{}_{}", database, config.sink.name));
}

std::vector<SetupError> server_problems(Connection& connection) {
  const auto row = connection
                       .query(
                           "SELECT current_setting('wal_level'), pg_is_in_recovery(), "
                           "current_setting('synchronous_standby_names')")
                       .at(0);
  std::vector<SetupError> problems;
  if (row.at(0) != "logical") {
    problems.emplace_back(fmt::format("the server has wal_level = {}, so its log cannot be decoded", row[0]),
                          "run ALTER SYSTEM SET wal_level = logical, and restart the server");
  }
  if (row.at(1) == "t") problems.emplace_back("the server is a standby", "connect to the primary");
  if (row.at(2).find('*') != std::string::npos) {
    problems.emplace_back("synchronous_standby_names has a *, so commits could come to wait for tailrace",
                          "name the standbys in that setting");
  }
  return problems;
}

Connection connect_for_replication(const SourceConfig& source, const std::stop_token& stop) try {
  return Connection{source, stop, Connection::Purpose::replication};
} catch (const SetupError& refusal) {
  throw SetupError{refusal.cause(), fmt::format("run ALTER ROLE {} REPLICATION, and connect with no pooler",
                                                source.user.empty() ? "CURRENT_USER" : quote_name(source.user))};
}

std::optional<Slot::State> Slot::state() {
  const Rows rows = connection_.query(std::string{kSlotState}, {name_});
  if (rows.empty()) return std::nullopt;
  const auto& row = rows[0];
  if (row.at(0) != "t") {
    throw SetupError{fmt::format("the slot {} belongs to another database or program", name_),
                     "set another name as source.slot"};
  }
  return State{row.at(1) == "t", pgoutput::parse_lsn(row.at(2)), std::stoull(row.at(3)), row.at(4), row.at(5)};
}

std::optional<Slot::State> Slot::await_free(const std::string& own_name, const std::stop_token& stop) {
  for (const auto deadline = Clock::now() + kLongestRelease;; sleep_for(20ms, stop)) {
    auto now = state();
    if (!now || now->reader_pid.empty()) return now;
    const bool is_own = !own_name.empty() && now->reader_name == own_name;
    if (is_own) connection_.query("SELECT pg_terminate_backend($1)", {now->reader_pid});
    if (Clock::now() < deadline) continue;
    const auto cause = fmt::format("the slot {} is in use by the server's process {}", name_, now->reader_pid);
    if (is_own) throw Outage{cause};
    throw SetupError{cause, "stop the tailrace that reads it, or give each state its own source.slot"};
  }
}

// From version 17 on, a standby can keep a copy of a slot that is marked for failover.
std::string Slot::creation_sql() {
  return fmt::format(
      "SELECT pg_create_logical_replication_slot('{0}', 'pgoutput'{1})\n"
      "WHERE NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = '{0}');\n",
      name_, connection_.server_version() >= 17'00'00 ? ", failover => true" : "");
}

// Waiting for a transaction counts as waiting for a lock, but holds up nobody else.
void Slot::create() try {
  connection_.execute("SET LOCAL lock_timeout = '20s';" + creation_sql());
} catch (const Outage& outage) {
  throw Outage{
      fmt::format("the slot {} needs a free place in max_replication_slots, and waits for open transactions: {}", name_,
                  outage.what())};
}

void Slot::drop() { connection_.query("SELECT pg_drop_replication_slot($1)", {name_}); }

}  // namespace tailrace::postgres
