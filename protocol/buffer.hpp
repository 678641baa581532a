#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace tailrace {

// Returns the end of the copy. Most pieces of a document are so short that a call to memcpy costs more than copying.
inline char* copy_bytes(std::string_view bytes, char* to) {
  const size_t size = bytes.size();
  const auto copy_both_ends = [&](size_t width) {
    std::memcpy(to, bytes.data(), width);
    std::memcpy(to + size - width, bytes.data() + size - width, width);
  };
  if (size > 16) {
    std::memcpy(to, bytes.data(), size);
  } else if (size >= 8) {
    copy_both_ends(8);
  } else if (size >= 4) {
    copy_both_ends(4);
  } else if (size >= 2) {
    copy_both_ends(2);
  } else if (size == 1) {
    *to = bytes.front();
  }
  return to + size;
}

// A growing run of bytes for the hot paths. Unlike std::string, it hands out room without filling it first.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
    return *this;
  }

  bool has_room(size_t bytes) const { return static_cast<size_t>(limit_ - end_) > bytes; }
  // Returns room for `bytes` more. Call commit() after writing. Like every append, it may move the content.
  char* reserve(size_t bytes) {
    if (!has_room(bytes)) [[unlikely]]
      grow(bytes);
    return end_;
  }
  // `end` is one past the last byte written into the reserved room.
  void commit(char* end) { end_ = end; }

  void append(std::string_view bytes) { commit(copy_bytes(bytes, reserve(bytes.size()))); }
  void push_back(char byte) {
    char* to = reserve(1);
    *to = byte;
    commit(to + 1);
  }
  void truncate(size_t size) { end_ = data() + size; }

  // Keeps the memory for the next use, unless one huge row made it large.
  void clear() {
    end_ = data();
    if (capacity() > kKeptBytes) *this = Buffer{};
  }

  char* data() { return data_.get(); }
  size_t size() const { return static_cast<size_t>(end_ - data_.get()); }
  bool empty() const { return end_ == data_.get(); }
  std::string_view view(size_t from = 0) const { return {data_.get() + from, size() - from}; }

 private:
  static constexpr size_t kKeptBytes = 16 << 20;

  size_t capacity() const { return static_cast<size_t>(limit_ - data_.get()); }

  [[gnu::noinline]] void grow(size_t bytes) {
    const size_t wanted = std::max(size() + bytes + 256, capacity() * 2);
    auto larger = std::make_unique_for_overwrite<char[]>(wanted);
    end_ = std::copy(data(), end_, larger.get());
    limit_ = larger.get() + wanted;
    data_ = std::move(larger);
  }

  std::unique_ptr<char[]> data_;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace tailrace
