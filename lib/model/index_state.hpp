// What tailrace remembers of each index.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "protocol/schema.hpp"

namespace tailrace {

// A table whose rows are in an index, or will be once a job is done.
struct FollowedTable {
  std::string fingerprint;    // Of its rules. Empty if several versions of the rules may have made its documents.
  std::string problem;        // Why its documents are not kept up to date, for example that it was dropped.
  int64_t reconciled_at = 0;  // When `reconcile_every` last began a period, in seconds since 1970.

  bool operator==(const FollowedTable&) const = default;
};

struct IndexState {
  std::string concrete;  // The index that was behind the name when we last looked.
  std::string uuid;
  std::string writer;  // This state's name in the index's _meta.
  std::string drift;   // Why the index is known to differ.
  // Set if the rules or the index behind the name have changed, which may have been a mistake. Until a sweep has
  // counted what it would delete, no document is deleted just because the rules leave its row out.
  bool unconfirmed = false;
  std::string undeleted;  // Why the last sweep left documents that no row makes.
  std::map<TableName, FollowedTable> tables;
  std::string previous;  // The generation that the last reindex replaced.
  // Set for a family: the UUID of each member, or "" once it has vanished. `concrete` and `uuid` then both hold the
  // alias that spans the members of the live generation.
  std::optional<std::map<std::string, std::string>> members;
  // In seconds since 1970, and zero for never.
  int64_t audit_period_began_at = 0;
  int64_t proved_at = 0;  // When an audit last ended with the index right.

  bool operator==(const IndexState&) const = default;
};

// By target.
using IndexStates = std::map<std::string, IndexState>;

// A sentence for each way in which the index is known to differ, apart from dead letters.
std::vector<std::string> problems_of(const std::string& target, const IndexState& state);
std::string describe_drift(const std::string& target, const std::string& why);
// Whether several versions of the rules may have made its documents.
bool has_mixed_rules(const IndexState& state);

// For each table and excluded column, the other columns that the table has had. Columns are named in lower case.
using ColumnsBeside = std::map<std::pair<TableName, std::string>, std::set<std::string>>;

// generation_name("films", 2) is "films-000002", and alias_of() gives "films" back.
std::string generation_name(const std::string& alias, unsigned number);
std::string alias_of(const std::string& generation);
// Returns 0 unless `name` is that of a generation of the alias.
unsigned generation_number(const std::string& alias, const std::string& name);

// The names of the paused indices. It may hold kEveryIndex.
using Pauses = std::set<std::string>;
inline const std::string kEveryIndex = "*";
// A generation is paused together with its alias.
bool is_paused(const Pauses& pauses, const std::string& target);
// An empty `index` means all. `known` are the indices that stay paused if one of them is resumed after all were paused.
Pauses with_pause(Pauses pauses, const std::string& index, bool paused, const IndexStates& known);

}  // namespace tailrace
