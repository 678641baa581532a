#include "lib/source/dump/background_loading.hpp"

#include "lib/base/log_scope.hpp"
#include "lib/source/dump/packed_rows.hpp"

namespace tailrace::dump {
namespace {

// A loader that waits throws once the source is to stop, and that ends the caller's wait too.
const std::stop_token kNoStop;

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
  queue_.drain(kNoStop);
  load(std::exchange(batch_, {}).view());
}

void BackgroundLoading::hand_over() {
  if (!thread_.joinable()) {
    thread_ = std::jthread{[this, context = log::context()](const std::stop_token& stop) {
      const log::Scope scope{context};
      run(stop);
    }};
  }
  queue_.push(batch_, kNoStop);
  batch_.reserve(kBatchBytes + kBatchBytes / 8);
}

void BackgroundLoading::run(const std::stop_token& stop) try {
  while (queue_.use_next([this](std::string_view batch) { load(batch); }, stop)) {
  }
} catch (...) {
  queue_.fail(std::current_exception());
}

void BackgroundLoading::load(std::string_view batch) const {
  for (std::vector<Cell> row(width_); !batch.empty();) {
    unpack_row(batch, row);
    loader_->add(row);
  }
}

}  // namespace tailrace::dump
