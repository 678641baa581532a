#include "lib/engine/position_tracker.hpp"

namespace tailrace {
namespace {

// While the sink is away, later marks take each other's place.
constexpr size_t kMostMarks = 1000;

}  // namespace

void PositionTracker::note_change(Time time) {
  const std::scoped_lock lock{mutex_};
  if (!unmarked_change_) unmarked_change_ = time;
}

uint64_t PositionTracker::publish(StreamState state, Ticket ticket, uint64_t dirty) {
  const std::scoped_lock lock{mutex_};
  Mark mark{++published_, ticket, dirty, std::exchange(unmarked_change_, {}), std::move(state)};
  if (!marks_.empty() &&
      (marks_.size() == kMostMarks || (marks_.back().ticket == ticket && marks_.back().dirty == dirty))) {
    if (marks_.back().oldest_change) mark.oldest_change = marks_.back().oldest_change;
    marks_.pop_back();
  }
  marks_.push_back(std::move(mark));
  return published_;
}

uint64_t PositionTracker::settle(Ticket delivered, uint64_t dirty_settled) {
  const std::scoped_lock lock{mutex_};
  for (; !marks_.empty() && marks_.front().ticket <= delivered && marks_.front().dirty <= dirty_settled;
       marks_.pop_front()) {
    passed_ = marks_.front().number;
    passed_state_ = std::move(marks_.front().state);
  }
  return passed_;
}

uint64_t PositionTracker::published() const {
  const std::scoped_lock lock{mutex_};
  return published_;
}

StreamState PositionTracker::latest() const {
  const std::scoped_lock lock{mutex_};
  return marks_.empty() ? passed_state_ : marks_.back().state;
}

StreamState PositionTracker::passed() const {
  const std::scoped_lock lock{mutex_};
  return passed_state_;
}

std::optional<PositionTracker::Time> PositionTracker::oldest_undelivered() const {
  const std::scoped_lock lock{mutex_};
  for (const Mark& mark : marks_) {
    if (mark.oldest_change) return mark.oldest_change;
  }
  return unmarked_change_;
}

}  // namespace tailrace
