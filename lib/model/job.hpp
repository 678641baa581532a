// Work for the table reader, in a form that a checkpoint can hold: names and text, no plans.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/config/rule.hpp"

namespace tailrace {

// Values of some columns, spelled as in a Cell.
using Tuple = std::vector<std::string>;

// One step from a table to a related one.
struct Hop {
  TableName table;
  JoinColumns on;

  bool operator==(const Hop&) const = default;
  auto operator<=>(const Hop&) const = default;
};

// Picks the rows of `root` from which the hops lead to a row with given values in `columns`. With no columns,
// the values are those that the last hop joins on, and their row need not exist any more.
struct Lookup {
  std::string target;
  TableName root;
  std::vector<Hop> hops;
  std::vector<std::string> columns;

  bool operator==(const Lookup&) const = default;
  auto operator<=>(const Lookup&) const = default;
};

struct DocumentRef {
  std::string id;
  std::string routing;

  bool operator==(const DocumentRef&) const = default;
  auto operator<=>(const DocumentRef&) const = default;
};

// Documents that row events showed to be out of date, without giving their content.
struct Dirty {
  // Write the documents of these rows again.
  std::map<Lookup, std::set<Tuple>> lookups;
  // By target. Write each again, or delete it if no rule makes it.
  std::map<std::string, std::set<DocumentRef>> rechecks;

  bool empty() const { return lookups.empty() && rechecks.empty(); }
  size_t size() const;
  void absorb(Dirty&& other);

  bool operator==(const Dirty&) const = default;
};

// The key of the last row read. Empty at the start.
struct Cursor {
  std::string order;  // Describes the key. If an ALTER has changed how rows sort, the read starts again.
  Tuple values;

  bool operator==(const Cursor&) const = default;
};

// Work that may take long, and resumes after a restart.
struct Job {
  enum class Kind {
    backfill,   // Write every row of `tables`.
    reconcile,  // Write the rows of `tables` that differ; with `sweep`, delete the documents that have no row.
    fan_out,    // Write the rows that `lookup` picks.
    cascade,    // Recheck the documents that hold `values` in the columns of `lookup`.
    reindex,    // Once `target`, a new generation, is filled and verified, move the alias to it.
    verify,     // Compare all. It lasts only as long as someone waits for it, and is never stored.
  };

  Kind kind = Kind::backfill;
  std::string target;
  std::string reason;
  std::vector<TableName> tables;  // Those still to be read; the cursor is in the first.
  bool sweep = false;
  bool forced = false;   // Of a reindex: it may take over a plain or a shared index.
  bool repairs = false;  // Of a verify.
  std::string failure;   // Why it waits for the operator.
  Lookup lookup;
  std::set<Tuple> values;
  Cursor cursor;
  uint64_t rows_done = 0;

  bool operator==(const Job&) const = default;
};

std::string_view name_of(Job::Kind kind);
// Whether the job is one that brings an index in line, and not one that waits for those and then compares.
inline bool writes(const Job& job) { return job.kind != Job::Kind::verify && job.kind != Job::Kind::reindex; }

// With `sweep`, documents may have lost their rows. `table` is left out where no row can have come or changed.
Job reconcile_job(std::string target, std::optional<TableName> table, bool sweep, std::string reason);

// All that a transaction asks of the table reader.
struct Followups {
  Dirty dirty;
  std::vector<Job> jobs;

  // Joins a job of the same kind where it can.
  void add(Job job);
  size_t size() const;

  bool operator==(const Followups&) const = default;
};

// Makes `job`, which has not begun, do the work of `more` too. False if it cannot.
bool merge_into(Job& job, const Job& more);

}  // namespace tailrace
