#pragma once

#include "lib/source/dump/batch_queue.hpp"
#include "lib/source/receiver.hpp"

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
  void run(const std::stop_token& stop);
  void load(std::string_view batch) const;

  std::shared_ptr<TableLoader> loader_;
  size_t width_ = 0;
  Buffer batch_;
  BatchQueue queue_;
  std::jthread thread_;
};

}  // namespace tailrace::dump
