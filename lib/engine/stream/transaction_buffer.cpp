#include "lib/engine/stream/transaction_buffer.hpp"

namespace tailrace {
namespace {

using Transaction = Receiver::Transaction;

constexpr size_t kMostKeys = 10'000;
// Some frameworks name a new savepoint for each row. A rollback to a forgotten savepoint costs a reconcile.
constexpr size_t kMostSavepoints = 10'000;

}  // namespace

bool TransactionBuffer::has_too_many_keys() const { return batch_.followups.size() > kMostKeys; }

void TransactionBuffer::spill() {
  if (kind_ != Transaction::two_phase) return flush();
  has_dropped_keys_ = true;
  batch_.followups = {};
}

void TransactionBuffer::flush() {
  if (kind_ == Transaction::two_phase) return;
  ++flushes_;
  // Actions go first, so that whatever the reader then finds is at least as new.
  if (!batch_.actions.empty()) {
    sink_.wait_for_room(stop_);
    output_.submit(batch_.actions, batch_.lacks_old_values ? Purpose::change : Purpose::known_change, stop_);
    batch_.actions.clear();
    batch_.lacks_old_values = false;
  }
  if (!batch_.followups.dirty.empty()) {
    dirty_.wait_for_room(stop_);
    dirty_.push(std::exchange(batch_.followups.dirty, {}));
  }
  for (Job& job : std::exchange(batch_.followups.jobs, {})) {
    job.from_source = true;
    if (registry_.knows(job.target)) repairs_.queue(std::move(job));
  }
}

void TransactionBuffer::begin(Transaction kind) {
  // The batch of a two-phase transaction must hold only its own keys, so earlier work is flushed first.
  kind_ = Transaction::ordinary;
  if (kind == Transaction::two_phase) flush();
  kind_ = kind;
  batch_.undecided = kind != Transaction::ordinary;
  start_ = {batch_.actions.size(), flushes_};
  savepoints_.clear();
  has_dropped_keys_ = false;
}

void TransactionBuffer::savepoint(std::string_view name) {
  if (savepoints_.size() >= kMostSavepoints) savepoints_.clear();
  savepoints_[std::string{name}] = {batch_.actions.size(), flushes_};
}

bool TransactionBuffer::roll_back_to(std::string_view savepoint) {
  const auto found = savepoints_.find(savepoint);
  return found != savepoints_.end() && undo(found->second);
}

// Keys and jobs need no undoing, because the reader reads the current rows.
bool TransactionBuffer::undo(const Point& point) {
  if (point.flushes != flushes_) return false;
  batch_.actions.truncate(point.actions);
  return true;
}

}  // namespace tailrace
