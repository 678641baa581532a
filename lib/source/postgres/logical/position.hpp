#pragma once

#include <atomic>
#include <optional>

#include "lib/source/postgres/position.hpp"

namespace tailrace::postgres {

// A transaction boundary in the write-ahead log.
struct SlotPlace {
  std::string name;
  std::string history;  // The cluster and its timeline. In another history, the same number is another place.
  uint64_t lsn = 0;
  // Rows that were committed before this place may be older than the signatures, so they only say which rows to read.
  uint64_t reread_until = 0;

  bool operator==(const SlotPlace&) const = default;
};

void each_member(SlotPlace& place, auto&& visit) {
  visit("name", place.name);
  visit("history", place.history);
  visit("lsn", place.lsn);
  visit("reread_until", place.reread_until);
}

// The SourcePosition of a replication slot.
struct SlotPosition {
  std::optional<SlotPlace> slot;
  std::shared_ptr<const Signatures> signatures = std::make_shared<Signatures>();
  // How much of the log the slot holds back now, for the status. It is not stored.
  std::shared_ptr<const std::atomic<uint64_t>> retained_bytes;

  bool operator==(const SlotPosition&) const = default;
};

void each_member(SlotPosition& position, auto&& visit) {
  visit("slot", position.slot);
  visit("signatures", position.signatures);
}

}  // namespace tailrace::postgres
