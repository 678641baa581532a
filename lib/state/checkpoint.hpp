// All that tailrace remembers between runs. schemas/checkpoint.schema.json describes its stored form.
#pragma once

#include <memory>
#include <optional>

#include "lib/model/dead_letters.hpp"
#include "lib/model/job.hpp"

namespace tailrace {

// The tables as they are at one place in the log.
using Catalog = std::map<TableName, std::shared_ptr<const Table>>;

// For a source that does not log DDL: by table and column, a text that changes whenever the definition does.
using Signatures = std::map<TableName, std::map<std::string, std::string>>;

// A transaction boundary in a binlog.
struct LogPosition {
  std::string server;  // Whose file and offset these are; empty if they come from a dump.
  std::string file;
  uint64_t offset = 0;
  uint32_t file_created = 0;         // Tells a file from a later one of the same name; zero if unknown.
  std::optional<std::string> gtids;  // The exact set before this place, where it is known.

  std::string text() const;
  bool operator==(const LogPosition&) const = default;
};

// An XA transaction that waits for its outcome.
struct Prepared {
  std::string rules;  // The rules that `on_commit` was worked out for, as a fingerprint.
  Followups on_commit;

  bool operator==(const Prepared&) const = default;
};

// How far polling has come in one table, for one rule. Values are the tracking column's, spelled as in a Cell; times
// are seconds since 1970 by the source's clock.
struct PollCursor {
  std::string after;    // The next poll reads the rows above this. Empty for all rows.
  std::string highest;  // A value that was seen at `highest_at`. Rows up to it may commit for a lookback longer.
  int64_t highest_at = 0;
  int64_t reconciled_at = 0;
  std::string columns;  // A digest of those that the rule reads from.

  bool operator==(const PollCursor&) const = default;
};

// Where the stream stands, with what it takes to carry on from there.
struct StreamState {
  std::optional<LogPosition> position;
  std::shared_ptr<const Catalog> catalog = std::make_shared<Catalog>();
  std::shared_ptr<const Signatures> signatures = std::make_shared<Signatures>();
  std::map<std::string, std::shared_ptr<const Prepared>> prepared;  // By xid.
  std::map<std::string, PollCursor> polls;                          // By index, table, rule and tracking column.

  bool operator==(const StreamState&) const = default;
};

// A table whose rows are in an index, or are on their way by a job.
struct FollowedTable {
  std::string fingerprint;  // Of its rules.
  std::string problem;      // Why its documents are not kept up, such as that it was dropped.

  bool operator==(const FollowedTable&) const = default;
};

struct IndexState {
  std::string concrete;  // The index behind the name when we last looked, and its UUID.
  std::string uuid;
  std::string writer;  // This state's name in the index's _meta.
  std::string drift;   // Why the index is known to differ.
  std::map<TableName, FollowedTable> tables;

  bool operator==(const IndexState&) const = default;
};

// By table and excluded column, the columns that the table has had beside it. Names of columns are in lower case.
using ColumnsBeside = std::map<std::pair<TableName, std::string>, std::set<std::string>>;

// How the keys of a table's cursors in StreamState::polls begin. A cursor belongs to the index behind the name, and
// so follows a new generation through its swap.
std::string poll_key_prefix(const std::string& target, const IndexState& index, const TableName& table);

struct Checkpoint {
  static constexpr int kFormat = 1;

  StreamState stream;
  std::map<std::string, IndexState> indices;  // By target.
  std::vector<Job> jobs;
  DeadLetters dead_letters;
  ColumnsBeside exclusions;
  uint64_t version_ceiling = 0;
  uint32_t server_id = 0;

  bool operator==(const Checkpoint&) const = default;
};

std::string serialize(const Checkpoint& checkpoint);
// Throws SetupError, which names `place`, for anything but a whole checkpoint of a known format.
Checkpoint parse_checkpoint(std::string_view text, const std::string& place);

}  // namespace tailrace
