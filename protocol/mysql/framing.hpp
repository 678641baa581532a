// A packet travels as frames: three bytes of length, a sequence number, and the payload. A frame of the largest size is
// continued by the next one.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tailrace::mysql {

// Frames both directions of one connection, since they share the sequence number.
class Framer {
 public:
  static constexpr size_t kFullFrameBytes = 0xffffff;
  static constexpr size_t kUsualCapacity = 512 << 10;
  // The server's limit is 1 GiB for a row, and an update holds two.
  static constexpr size_t kMaxPacketBytes = size_t{3} << 30;

  // The bytes to send for the first packet of a command, and for a later one of the same exchange.
  std::string frame_command(std::string_view payload);
  std::string frame_reply(std::string_view payload);

  // Returns room for more bytes; call commit() afterwards. It invalidates every packet that next() has returned.
  std::span<char> room();
  void commit(size_t bytes) { end_ += bytes; }

  // The next packet, if all of it has arrived. Throws DecodeError for one that is out of sequence or too large.
  std::optional<std::string_view> next();
  bool has_packet() const { return measure().has_value(); }
  bool empty() const { return begin_ == end_; }
  size_t capacity() const { return capacity_; }

 private:
  struct Free {
    void operator()(char* data) const { std::free(data); }
  };

  std::optional<size_t> measure() const;
  void resize(size_t capacity);

  std::unique_ptr<char, Free> data_;
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint8_t sequence_ = 0;
};

}  // namespace tailrace::mysql
