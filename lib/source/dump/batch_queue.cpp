#include "lib/source/dump/batch_queue.hpp"

#include "lib/source/dump/packed_rows.hpp"

namespace tailrace::dump {
namespace {

constexpr size_t kMostHeldBytes = 5 * kBatchBytes;

}  // namespace

void BatchQueue::push(Buffer& batch, const std::stop_token& stop) {
  if (batch.empty()) return;
  std::unique_lock lock{mutex_};
  held_bytes_ += batch.size();
  batches_.push_back(std::exchange(batch, {}));
  changed_.notify_all();
  wait_until([&] { return held_bytes_ < kMostHeldBytes; }, lock, stop);
}

void BatchQueue::drain(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  wait_until([&] { return batches_.empty(); }, lock, stop);
}

void BatchQueue::close() {
  const std::scoped_lock lock{mutex_};
  is_closed_ = true;
  changed_.notify_all();
}

bool BatchQueue::use_next(const std::function<void(std::string_view)>& use, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  wait_until([&] { return is_closed_ || !batches_.empty(); }, lock, stop);
  if (batches_.empty()) return false;
  const std::string_view batch = batches_.front().view();
  lock.unlock();
  use(batch);
  lock.lock();
  held_bytes_ -= batch.size();
  batches_.pop_front();
  changed_.notify_all();
  return true;
}

void BatchQueue::fail(std::exception_ptr failure) {
  const std::scoped_lock lock{mutex_};
  failure_ = std::move(failure);
  changed_.notify_all();
}

void BatchQueue::wait_until(const std::function<bool()>& holds, std::unique_lock<std::mutex>& lock,
                            const std::stop_token& stop) {
  changed_.wait(lock, stop, [&] { return failure_ || holds(); });
  if (failure_) std::rethrow_exception(failure_);
  throw_if_stopped(stop);
}

}  // namespace tailrace::dump
