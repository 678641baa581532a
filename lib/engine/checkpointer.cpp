#include "lib/engine/checkpointer.hpp"

namespace tailrace {

void Checkpointer::hurry() {
  if (!hurried_.exchange(true)) parts_.wakeup.notify();
}

std::future<void> Checkpointer::flush() {
  const std::scoped_lock lock{mutex_};
  parts_.wakeup.notify();
  return flushes_.emplace_back().get_future();
}

void Checkpointer::save_if_due(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  const auto flushes = std::ssize(flushes_);
  lock.unlock();
  if (Clock::now() < next_save_ && !hurried_ && flushes == 0) return;
  try {
    save(stop);
    lock.lock();
    for (auto left = flushes; left > 0; --left, flushes_.pop_front()) flushes_.front().set_value();
    lock.unlock();
    parts_.health.clear("state");
  } catch (const Outage& outage) {
    parts_.health.fail("state", outage.what());
    sleep_for(kSaveEvery, stop);
  }
  next_save_ = Clock::now() + kSaveEvery;
}

// The other threads keep running meanwhile. That is safe because work only moves from a part that is read earlier here
// to one that is read later, and is added to the later part before the earlier one drops it. For example, a TRUNCATE
// queues its job before the position passes it.
Checkpoint Checkpointer::collect() {
  parts_.jobs.settle(parts_.sink.delivered());
  Boundary boundary = parts_.positions.passed();
  Checkpoint checkpoint{std::move(boundary.position), std::move(boundary.prepared)};
  checkpoint.backlogs = parts_.backlogs.durable();
  checkpoint.indices = parts_.registry.all();
  checkpoint.jobs = parts_.jobs.durable();
  checkpoint.dead_letters = parts_.sink.dead_letters();

  std::erase_if(checkpoint.dead_letters, [&](const auto& letter) {
    const auto& [target, id, member] = letter.first;
    if (checkpoint.indices.contains(target)) return false;
    parts_.sink.drop_dead_letters(target, DocumentRef{id, "", member});
    return true;
  });
  checkpoint.exclusions = parts_.exclusions.all();
  checkpoint.paused = parts_.backlogs.pauses();
  checkpoint.version_ceiling = std::max(parts_.sink.wanted_ceiling(), saved_.version_ceiling);
  checkpoint.server_id = saved_.server_id;
  return checkpoint;
}

void Checkpointer::save(const std::stop_token& stop) {
  hurried_ = false;
  const uint64_t passed = parts_.positions.settle();
  Checkpoint checkpoint = collect();
  const bool is_unchanged = has_saved_ && checkpoint == saved_ && parts_.store.held();
  if (!is_unchanged || passed != parts_.positions.saved()) parts_.sink.sync();
  if (!is_unchanged) {
    parts_.store.save(checkpoint, stop);
    parts_.sink.ceiling_stored(checkpoint.version_ceiling);
    saved_ = std::move(checkpoint);
    has_saved_ = true;
  }
  parts_.positions.set_saved(passed);
}

}  // namespace tailrace
