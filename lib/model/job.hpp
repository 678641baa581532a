#pragma once

#include <cstdint>
#include <string_view>

#include "lib/model/keys.hpp"

namespace tailrace {

// Work for the table reader that may take long, and that resumes after a restart.
struct Job {
  enum class Kind {
    backfill,   // Write every row of `tables`.
    reconcile,  // Write the rows of `tables` that differ. With `sweep`, delete the documents that have no row.
    fan_out,    // Write the rows that `lookup` selects. Its stored and public name is "refresh".
    cascade,    // Recheck the documents that hold `values` in the columns of `lookup`.
    reindex,    // Once `target`, a new generation, is filled and verified, move the alias to it.
    resync,     // Make the documents again that have the ids in `values`, or whose rows in `tables` meet `where`.
    audit,      // Compare everything slowly, and mend it if the config says so.
    verify,     // Compare everything. It lasts only while someone waits for it, and is never stored.
  };

  Kind kind = Kind::backfill;
  std::string target;
  std::string reason;
  std::vector<TableName> tables;  // The tables still to be read. `cursor` belongs to the first.
  bool sweep = false;
  bool from_source = false;  // A change in the source, such as a TRUNCATE, caused the job.
  bool forced = false;       // A reindex or a verify was given --force.
  bool repairs = false;      // A verify was given --repair.
  bool holds_swap = false;   // A reindex was given --no-swap.
  bool rolls_back = false;   // A reindex was given --rollback, so its generation was live before.
  bool verified = false;     // A reindex has found its generation right, and the stream has kept it so.
  std::string failure;       // Why the job failed. If set, it waits for the operator.
  Lookup lookup;
  std::set<Tuple> values;
  std::string where;
  Cursor cursor;
  uint64_t rows_done = 0;

  bool operator==(const Job&) const = default;
};

std::string_view name_of(Job::Kind kind);
// Throws std::invalid_argument unless `name` is that of a kind that can be stored.
void read_name(std::string_view name, Job::Kind& kind);

// Verify, audit and reindex jobs compare, and wait for jobs of the other kinds first.
inline bool writes(const Job& job) {
  return job.kind != Job::Kind::verify && job.kind != Job::Kind::audit && job.kind != Job::Kind::reindex;
}

inline bool awaits_swap(const Job& job) { return job.holds_swap && job.verified; }
inline bool is_audit(const Job& job) { return job.kind == Job::Kind::audit; }
inline bool is_stored(const Job& job) { return job.kind != Job::Kind::verify; }

// Set `sweep` if documents may have lost their rows. Omit `table` if no row can have been inserted or updated.
Job reconcile_job(std::string target, std::optional<TableName> table, bool sweep, std::string reason);
Job audit_job(std::string target);

// Makes `job`, which has not begun, do the work of `more` too. Returns false if it cannot.
bool merge_into(Job& job, const Job& more);

// The work that a transaction leaves for the table reader.
struct Followups {
  DirtyKeys dirty;
  std::vector<Job> jobs;

  // Merges the job into an earlier one if it can.
  void add(Job job);
  size_t size() const;

  bool operator==(const Followups&) const = default;
};

// A two-phase (XA) transaction that waits for its outcome.
struct Prepared {
  std::string rules;  // The fingerprint of the rules under which `on_commit` was computed.
  Followups on_commit;

  bool operator==(const Prepared&) const = default;
};

// By the transaction's id.
using PreparedTransactions = std::map<std::string, std::shared_ptr<const Prepared>>;

// The changes that have not reached one target, because it could not be written or its rows could not be read.
struct Backlog {
  std::string cause;
  std::string family;  // Set if the target is a member. The keys name the family.
  DirtyKeys keys;
  // Ids that were, or may have been, deleted. They are kept after an overflow, because not every index may be swept.
  std::set<DocumentRef> deleted;
  bool overflowed = false;  // Keys were dropped, and a reconcile has to make up for them.

  bool operator==(const Backlog&) const = default;
};

}  // namespace tailrace
