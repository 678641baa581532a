#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "lib/source/mysql/connection.hpp"
#include "protocol/buffer.hpp"

namespace tailrace::mysql {

// A connection whose binlog events are received and decrypted on a thread of their own, which is a quarter of the
// work of following a busy server. It reads at most a few megabytes and one event ahead.
class ReadAhead {
 public:
  ReadAhead(const SourceConfig& source, const std::stop_token& stop)
      : pass_on_stop_{stop, [this] { stop_.request_stop(); }}, connection_{source, stop_.get_token()} {}
  ~ReadAhead() { stop_.request_stop(); }

  // For asking for the dump. From the first next_event() on, it is the other thread's.
  Connection& connection() { return connection_; }

  // As those of Connection. A failure comes after the events before it.
  std::optional<std::string_view> next_event();
  bool event_buffered();

 private:
  void receive();

  std::stop_source stop_;
  std::stop_callback<std::function<void()>> pass_on_stop_;
  Connection connection_;
  Buffer taken_;  // Events, each behind its size.
  size_t given_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Buffer received_;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::jthread receiver_;
};

}  // namespace tailrace::mysql
