#include "lib/source/postgres/queue_reader.hpp"

#include <fmt/format.h>

#include "lib/config/sinks.hpp"
#include "lib/source/postgres/types.hpp"

namespace tailrace::postgres {
namespace {

constexpr std::string_view kSharingScript = R"(
-- With several sinks, each is a reader. An entry that one of them has taken waits here for each of the others.
ALTER TABLE tailrace.reader ADD COLUMN IF NOT EXISTS sink text NOT NULL DEFAULT 'default' UNIQUE;
CREATE TABLE IF NOT EXISTS tailrace.owed (sink text, LIKE tailrace.queue, PRIMARY KEY (sink, id))
  WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
GRANT INSERT ON tailrace.reader TO {0};
GRANT SELECT, INSERT, DELETE ON tailrace.owed TO {0};
)";

constexpr std::string_view kEntryColumns = "id, changed_at, schema_name, table_name, old_keys, new_keys";

constexpr std::string_view kReaderIsAlive =
    "EXISTS (SELECT FROM pg_stat_activity a WHERE a.pid = r.pid AND a.pid <> pg_backend_pid() AND "
    "a.application_name = 'tailrace')";

// Readers take turns, so that each sees what the one before has moved, and who has joined or left.
constexpr std::string_view kTakeTurn = "LOCK tailrace.reader IN SHARE ROW EXCLUSIVE MODE;";

std::string quoted_sinks(const Config& config) {
  auto names = sink_names(config);
  for (std::string& name : names) name = quote_text(name);
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

QueueReader::QueueReader(Connection& connection, const Config& config)
    : connection_{connection},
      sink_{quote_text(config.sink.name)},
      all_sinks_{quoted_sinks(config)},
      is_shared_{connection.query("SELECT to_regclass('tailrace.owed') IS NOT NULL").at(0).at(0) == "t"} {
  if (config.sinks.size() > 1 && !is_shared_)
    throw SetupError{"the queue of changes is not installed for several sinks", "run `tailrace triggers install`"};
}

bool QueueReader::claim(uint32_t state) const {
  if (is_shared_) {
    const auto strangers = fmt::format("sink NOT IN ({}) AND state IS NOT NULL", all_sinks_);
    if (!connection_.query(fmt::format("SELECT sink FROM tailrace.reader r WHERE {} AND {}", strangers, kReaderIsAlive))
             .empty())
      return false;
    // A new row's first turn is one that no state can know from another row.
    connection_.execute(fmt::format(
        "{0} UPDATE tailrace.reader SET state = NULL, pid = NULL WHERE {1};"
        "DELETE FROM tailrace.owed WHERE sink = ANY (ARRAY(SELECT sink FROM tailrace.reader WHERE state IS NULL));"
        "INSERT INTO tailrace.reader (sink, turn) VALUES ({2}, txid_current()) ON CONFLICT DO NOTHING",
        kTakeTurn, strangers, sink_));
  }
  return !connection_
              .query(
                  fmt::format("UPDATE tailrace.reader r SET turn = turn + (state IS DISTINCT FROM $1)::int, "
                              "state = $1, pid = pg_backend_pid() WHERE {} AND (state = $1 OR NOT {}) RETURNING turn",
                              is_own_row(), kReaderIsAlive),
                  {std::to_string(state)})
              .empty();
}

std::string QueueReader::epoch() const {
  return connection_.query(
      "SELECT concat('tailrace.queue'::regclass::oid, '/', max(turn)) FROM tailrace.reader WHERE " +
      is_own_row())[0][0];
}

void QueueReader::remove(const std::string& ids) const {
  const auto condition = fmt::format("id = ANY ({}::int8[]) AND {}", quote_text(ids), is_ours());
  if (!is_shared_) return connection_.execute("DELETE FROM tailrace.queue WHERE " + condition);
  connection_.execute(
      fmt::format("{0} WITH taken AS (DELETE FROM tailrace.queue WHERE {1} RETURNING {2}) "
                  "INSERT INTO tailrace.owed (sink, {2}) SELECT sink, {2} FROM taken, tailrace.reader "
                  "WHERE sink <> {3} AND state IS NOT NULL;"
                  "DELETE FROM tailrace.owed WHERE sink = {3} AND {1}",
                  kTakeTurn, condition, kEntryColumns, sink_));
}

std::string QueueReader::entries() const {
  if (!is_shared_) return "tailrace.queue";
  return fmt::format(
      "(SELECT {0} FROM tailrace.queue UNION ALL SELECT {0} FROM tailrace.owed WHERE sink = {1}) entries",
      kEntryColumns, sink_);
}

// A session that began before the queue was shared loses its claim as soon as there is a second reader.
std::string QueueReader::is_ours() const {
  return fmt::format("(SELECT count(*) = 1 AND bool_and(pid = pg_backend_pid()) FROM tailrace.reader WHERE {})",
                     is_own_row());
}

std::string sharing_script(const std::string& reading_role) {
  return fmt::format(kSharingScript, quote_name(reading_role));
}

}  // namespace tailrace::postgres
