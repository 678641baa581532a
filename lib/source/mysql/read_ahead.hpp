#pragma once

#include "lib/source/mysql/connection.hpp"
#include "protocol/buffer.hpp"

namespace tailrace::mysql {

// A connection whose binlog events are received and decrypted on the event loop, which takes a quarter of the work of
// following a busy server off the decoding thread. It reads at most a few megabytes and one event ahead.
class ReadAhead {
 public:
  ReadAhead(const SourceConfig& source, const std::stop_token& stop);
  ~ReadAhead();

  // For asking for the dump. From the first next_event() on, it is the loop's.
  Connection& connection() { return connection_; }

  // An event with its header and checksum, valid until the next call; nothing once the server ends the stream. A
  // server that shuts down does that too, also if it was told to wait for more. This throws what Connection does,
  // after the events that came before the failure.
  std::optional<std::string_view> next_event();
  // Whether next_event has an event at hand, and so will not wait.
  bool event_buffered();

 private:
  class Queue;

  std::stop_source stop_;
  std::stop_callback<std::function<void()>> pass_on_stop_;
  Connection connection_;
  std::unique_ptr<Queue> queue_;
  Buffer taken_;  // Events, each behind its size.
  size_t given_bytes_ = 0;
};

}  // namespace tailrace::mysql
