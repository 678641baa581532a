#include "lib/source/dump/background_loading.hpp"

#include "lib/base/log_scope.hpp"
#include "lib/source/dump/packed_rows.hpp"

namespace tailrace::dump {
namespace {

constexpr size_t kMostReadyBatches = 4;

size_t size_of(Row row) {
  size_t bytes = 0;
  for (const Cell& cell : row) bytes += cell.text.size();
  return bytes;
}

}  // namespace

void BackgroundLoading::add(const std::shared_ptr<TableLoader>& loader, Row row) {
  // A copy of a large row would double the memory that it needs.
  if (size_of(row) > kBatchBytes) {
    finish();
    return loader->add(row);
  }
  if (loader != loader_ || row.size() != width_) {
    finish();
    loader_ = loader;
    width_ = row.size();
  }
  pack_row(row, batch_);
  if (batch_.size() >= kBatchBytes) hand_over();
}

// The rest is added by the caller, so a small table never needs the thread.
void BackgroundLoading::finish() {
  std::unique_lock lock{mutex_};
  wait_until_fewer_than(1, lock);
  lock.unlock();
  load(std::exchange(batch_, {}));
}

void BackgroundLoading::hand_over() {
  if (!thread_.joinable()) {
    thread_ = std::jthread{[this, context = log::context()](const std::stop_token& stop) {
      const log::Scope scope{context};
      run(stop);
    }};
  }
  std::unique_lock lock{mutex_};
  wait_until_fewer_than(kMostReadyBatches, lock);
  ready_.push_back(std::exchange(batch_, {}));
  changed_.notify_all();
  lock.unlock();
  batch_.reserve(kBatchBytes + kBatchBytes / 8);
}

// It needs no stop token, because a loader that waits throws once the source is to stop.
void BackgroundLoading::wait_until_fewer_than(size_t batches, std::unique_lock<std::mutex>& lock) {
  changed_.wait(lock, [&] { return failure_ || ready_.size() < batches; });
  if (failure_) std::rethrow_exception(failure_);
}

void BackgroundLoading::run(const std::stop_token& stop) try {
  std::unique_lock lock{mutex_};
  while (changed_.wait(lock, stop, [&] { return !ready_.empty(); }) && !stop.stop_requested()) {
    const Buffer& batch = ready_.front();
    lock.unlock();
    load(batch);
    lock.lock();
    ready_.pop_front();
    changed_.notify_all();
  }
} catch (...) {
  const std::scoped_lock lock{mutex_};
  failure_ = std::current_exception();
  changed_.notify_all();
}

void BackgroundLoading::load(const Buffer& batch) const {
  std::vector<Cell> row(width_);
  for (std::string_view bytes = batch.view(); !bytes.empty();) {
    unpack_row(bytes, row);
    loader_->add(row);
  }
}

}  // namespace tailrace::dump
