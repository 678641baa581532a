#include "lib/engine/delivery/position_tracker.hpp"

namespace tailrace {
namespace {

// Once this many boundaries are pending, as when the sink is down, each new one replaces the last.
constexpr size_t kMostPending = 1000;

}  // namespace

void PositionTracker::note_change(Time time) {
  const std::scoped_lock lock{mutex_};
  if (!oldest_unpublished_) oldest_unpublished_ = time;
}

uint64_t PositionTracker::publish(Boundary boundary) {
  const Ticket action = sink_.submitted();
  const uint64_t push = dirty_.pushed();
  const std::scoped_lock lock{mutex_};
  Pending next{++published_, action, push, std::exchange(oldest_unpublished_, {}), std::move(boundary)};
  if (!pending_.empty()) {
    const Pending& last = pending_.back();
    if (pending_.size() == kMostPending || (last.last_action == action && last.last_dirty_push == push)) {
      if (last.oldest_change) next.oldest_change = last.oldest_change;
      pending_.pop_back();
    }
  }
  pending_.push_back(std::move(next));
  return published_;
}

uint64_t PositionTracker::settle() {
  const Ticket action = sink_.delivered();
  const uint64_t push = dirty_.settle(action);
  const std::scoped_lock lock{mutex_};
  for (; !pending_.empty() && pending_.front().last_action <= action && pending_.front().last_dirty_push <= push;
       pending_.pop_front()) {
    passed_ = pending_.front().number;
    passed_boundary_ = std::move(pending_.front().boundary);
  }
  return passed_;
}

uint64_t PositionTracker::published() const {
  const std::scoped_lock lock{mutex_};
  return published_;
}

Boundary PositionTracker::latest() const {
  const std::scoped_lock lock{mutex_};
  return pending_.empty() ? passed_boundary_ : pending_.back().boundary;
}

Boundary PositionTracker::passed() const {
  const std::scoped_lock lock{mutex_};
  return passed_boundary_;
}

std::optional<PositionTracker::Time> PositionTracker::oldest_undelivered() const {
  const std::scoped_lock lock{mutex_};
  for (const Pending& each : pending_) {
    if (each.oldest_change) return each.oldest_change;
  }
  return oldest_unpublished_;
}

}  // namespace tailrace
