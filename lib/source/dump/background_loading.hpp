#pragma once

#include <deque>
#include <exception>

#include "lib/base/wait.hpp"
#include "lib/source/receiver.hpp"
#include "protocol/buffer.hpp"

namespace tailrace::dump {

// Adds rows to their loader on a thread of its own, so that one core makes documents while another parses. The rows
// keep their order. Both calls rethrow what a loader has thrown.
class BackgroundLoading {
 public:
  void add(const std::shared_ptr<TableLoader>& loader, Row row);
  // Returns once every row is added. Call it before anything else uses the loader's receiver.
  void finish();

 private:
  void hand_over();
  void wait_until_fewer_than(size_t batches, std::unique_lock<std::mutex>& lock);
  void run(const std::stop_token& stop);
  void load(const Buffer& batch) const;

  std::shared_ptr<TableLoader> loader_;
  size_t width_ = 0;
  Buffer batch_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Buffer> ready_;  // The first stays here while the thread works on it.
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace tailrace::dump
