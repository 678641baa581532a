#pragma once

#include "lib/model/index_state.hpp"
#include "lib/model/position.hpp"

namespace tailrace {

// An index that an import writes to.
struct LoadedIndex {
  std::string uuid;
  bool has_past = false;  // It was there before the import.

  bool operator==(const LoadedIndex&) const = default;
};

void each_member(LoadedIndex& index, auto&& visit) {
  visit("uuid", index.uuid);
  visit("has_past", index.has_past);
}

// By target and table, why a reconcile has to follow the import.
using LoadingDoubts = std::map<std::pair<std::string, TableName>, std::string>;

// What the engine has to remember of an import that is under way. It is stored with each position that the import
// publishes, so that the two always agree.
struct Loading {
  std::string rules;  // Their fingerprint.
  std::map<std::string, LoadedIndex> indices;
  LoadingDoubts doubts;

  // Has no rules if the position is not one of an import.
  static Loading stored_in(const SourcePosition& position);
  SourcePosition added_to(const SourcePosition& position) const;

  // Whether the target's index, or a member of its family, has been replaced since the import wrote to it. The states
  // are from before and after a look at the sink.
  bool has_lost(const std::string& target, const IndexState& before, const IndexState& after) const;

  bool operator==(const Loading&) const = default;
};

void each_member(Loading& loading, auto&& visit) {
  visit("rules", loading.rules);
  visit("indices", loading.indices);
  visit("doubts", loading.doubts);
}

}  // namespace tailrace
