#pragma once

#include <deque>
#include <exception>
#include <functional>

#include "lib/base/wait.hpp"
#include "protocol/buffer.hpp"

namespace tailrace::dump {

// Passes batches of packed rows from one thread to another. Once a thread has called fail(), the other's calls rethrow
// its failure. Waits throw Stopped on a stop request.
class BatchQueue {
 public:
  // Leaves `batch` empty. It waits for room after the push, so that no huge row is parsed while another one is held.
  void push(Buffer& batch, const std::stop_token& stop);
  // Returns when all batches have been used.
  void drain(const std::stop_token& stop);
  // No more batches come.
  void close();

  // Waits for the oldest batch, which stays in the queue until `use` returns. Returns false at the end.
  bool use_next(const std::function<void(std::string_view)>& use, const std::stop_token& stop);

  void fail(std::exception_ptr failure);

 private:
  void wait_until(const std::function<bool()>& holds, std::unique_lock<std::mutex>& lock, const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Buffer> batches_;
  size_t held_bytes_ = 0;
  bool is_closed_ = false;
  std::exception_ptr failure_;
};

}  // namespace tailrace::dump
