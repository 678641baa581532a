#include "lib/engine/delivery/dirty_queue.hpp"

namespace tailrace {
namespace {

constexpr size_t kMostWaiting = 20'000;

}  // namespace

void DirtyQueue::wait_for_room(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  if (!room_.wait(lock, stop,
                  [&] { return waiting_.size() < kMostWaiting && waiting_.size() + being_read_ < 2 * kMostWaiting; }))
    throw Stopped{};
}

void DirtyQueue::push(DirtyKeys dirty) {
  if (dirty.empty()) return;
  const std::scoped_lock lock{mutex_};
  waiting_.absorb(std::move(dirty));
  ++pushed_;
  reader_.notify();
}

// It counts as a push with no keys.
DirtyQueue::Hold::Hold(DirtyQueue& queue, Sink& sink) : queue_{queue}, sink_{sink} {
  const std::scoped_lock lock{queue_.mutex_};
  number_ = ++queue_.pushed_;
  queue_.holds_[number_] = {queue_.settled_};
  queue_.reader_.notify();
}

DirtyQueue::Hold::~Hold() {
  const Ticket ticket = sink_.submitted();
  const std::scoped_lock lock{queue_.mutex_};
  Held& held = queue_.holds_.find(number_)->second;
  held.until = ticket;
  held.last_push = queue_.pushed_;
}

uint64_t DirtyQueue::pushed() const {
  const std::scoped_lock lock{mutex_};
  return pushed_;
}

size_t DirtyQueue::size() const {
  const std::scoped_lock lock{mutex_};
  return waiting_.size();
}

std::optional<DirtyQueue::Taken> DirtyQueue::take() {
  const std::scoped_lock lock{mutex_};
  if (taken_ == pushed_) return std::nullopt;
  taken_ = pushed_;
  being_read_ = waiting_.size();
  room_.notify_all();
  return Taken{std::exchange(waiting_, {}), taken_};
}

void DirtyQueue::done(uint64_t number, Ticket ticket) {
  const std::scoped_lock lock{mutex_};
  written_.emplace_back(number, ticket);
  being_read_ = 0;
  room_.notify_all();
}

void DirtyQueue::put_back(DirtyKeys rest) {
  const std::scoped_lock lock{mutex_};
  waiting_.absorb(std::move(rest));
  being_read_ = 0;
  ++pushed_;
}

void DirtyQueue::retarget(const std::string& from, const std::string& to) {
  const std::scoped_lock lock{mutex_};
  for (auto& [target, keys] : waiting_.split_by_target()) {
    if (target == to) continue;
    if (target == from) keys.retarget(to);
    waiting_.absorb(std::move(keys));
  }
}

uint64_t DirtyQueue::settle(Ticket delivered) {
  const std::scoped_lock lock{mutex_};
  for (; !written_.empty() && written_.front().second <= delivered; written_.pop_front()) {
    settled_ = written_.front().first;
  }
  std::erase_if(holds_,
                [&](const auto& hold) { return hold.second.until <= delivered && hold.second.last_push <= settled_; });
  return holds_.empty() ? settled_ : holds_.begin()->second.settled;
}

}  // namespace tailrace
