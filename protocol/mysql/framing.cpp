#include "protocol/mysql/framing.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <tuple>

#include "protocol/byte_reader.hpp"
#include "protocol/mysql/packets.hpp"

namespace tailrace::mysql {
namespace {

constexpr size_t kHeaderBytes = 4;
// A buffer that grew is kept up to this size, so that a run of large rows does not make it grow for each.
constexpr size_t kKeptCapacity = 4 << 20;

}  // namespace

std::string Framer::frame_command(std::string_view payload) {
  sequence_ = 0;
  return frame_reply(payload);
}

std::string Framer::frame_reply(std::string_view payload) {
  std::string frames;
  for (size_t at = 0; at <= payload.size(); at += kFullFrameBytes) {
    const auto part = payload.substr(at, kFullFrameBytes);
    frames += little_endian(part.size(), 3);
    frames += static_cast<char>(sequence_++);
    frames += part;
  }
  return frames;
}

// The buffer grows with the bytes that arrive, never with a length that they claim.
std::span<char> Framer::room() {
  if (begin_ > 0) {
    std::memmove(data_.get(), data_.get() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
  }
  if (end_ == capacity_) {
    resize(std::max(kUsualCapacity, capacity_ * 2));
  } else if (capacity_ > kKeptCapacity && end_ < kUsualCapacity) {
    resize(kUsualCapacity);
  }
  return {data_.get() + end_, std::min(capacity_ - end_, kUsualCapacity)};
}

std::optional<std::string_view> Framer::next() {
  const auto size = measure();
  if (!size) return std::nullopt;
  char* const payload = data_.get() + begin_ + kHeaderBytes;
  const size_t frames = *size / kFullFrameBytes + 1;
  for (size_t frame = 1; frame < frames; ++frame) {
    const size_t at = frame * kFullFrameBytes;
    std::memmove(payload + at, payload + at + frame * kHeaderBytes, std::min(*size - at, kFullFrameBytes));
  }
  begin_ += *size + frames * kHeaderBytes;
  sequence_ += frames;
  return std::string_view{payload, *size};
}

// The size of the next packet, if all of it has arrived.
std::optional<size_t> Framer::measure() const {
  ByteReader in{{data_.get() + begin_, end_ - begin_}};
  size_t size = 0;
  for (uint8_t expected = sequence_; in.remaining() >= kHeaderBytes; ++expected) {
    const size_t length = in.u24("frame length");
    const uint8_t sequence = in.u8("sequence number");
    if (length > 0 && in.empty()) break;
    // When a server closes an idle or killed session, its last error may have any sequence number.
    if (sequence != expected && !(size == 0 && is_error(in.unread().substr(0, length)))) {
      throw DecodeError{"packet " + std::to_string(sequence) + " came in place of " + std::to_string(expected)};
    }
    size += length;
    if (size > kMaxPacketBytes) throw DecodeError{"a packet is over the limit of 3 GiB"};
    if (in.remaining() < length) break;
    if (length < kFullFrameBytes) return size;
    in.skip(length, "frame");
  }
  return std::nullopt;
}

// realloc moves a large block by remapping it, so a huge row is never held twice.
void Framer::resize(size_t capacity) {
  auto* const data = static_cast<char*>(std::realloc(data_.get(), capacity));
  if (data == nullptr) throw std::bad_alloc{};
  std::ignore = data_.release();
  data_.reset(data);
  capacity_ = capacity;
}

}  // namespace tailrace::mysql
