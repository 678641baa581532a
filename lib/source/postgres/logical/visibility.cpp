#include "lib/source/postgres/logical/visibility.hpp"

#include <fmt/core.h>

namespace tailrace::postgres {
namespace {

constexpr auto kLongestInvisible = 10s;

}  // namespace

// The log has only the low half of a transaction id, which wraps around.
bool Visibility::is_known_visible(uint32_t xid) const {
  return first_unfinished_ && static_cast<int32_t>(xid - *first_unfinished_) < 0 && !running_.contains(xid);
}

void Visibility::await(uint32_t xid) {
  const auto deadline = Clock::now() + kLongestInvisible;
  const auto is_visible = [&] {
    take_snapshot();
    if (is_known_visible(xid)) return true;
    if (Clock::now() < deadline) return false;
    throw Outage{fmt::format("queries do not see the commit of transaction {} yet, which may wait for a standby", xid)};
  };
  poll_until(is_visible, stop_);
}

void Visibility::take_snapshot() {
  const Rows rows = connection_.query(
      "SELECT txid_snapshot_xmax(s), xid FROM txid_current_snapshot() s LEFT JOIN txid_snapshot_xip(s) xid ON true");
  first_unfinished_ = static_cast<uint32_t>(std::stoull(rows.at(0).at(0)));
  running_.clear();
  for (const auto& row : rows) {
    if (!row.at(1).empty()) running_.insert(static_cast<uint32_t>(std::stoull(row[1])));
  }
}

}  // namespace tailrace::postgres
