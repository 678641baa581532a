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
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }

  // Room for `bytes` more, to be followed by commit(). Like every append, it may move the content.
  char* reserve(size_t bytes) {
    if (capacity_ - size_ <= bytes) grow(bytes);
    return data_.get() + size_;
  }
  // `end` is one past the last byte written into the reserved room.
  void commit(const char* end) { size_ = static_cast<size_t>(end - data_.get()); }

  void append(std::string_view bytes) { commit(copy_bytes(bytes, reserve(bytes.size()))); }
  void push_back(char byte) {
    *reserve(1) = byte;
    ++size_;
  }
  void truncate(size_t size) { size_ = size; }

  // Keeps the memory for the next use, unless one huge row made it large.
  void clear() {
    size_ = 0;
    if (capacity_ > kKeptBytes) *this = Buffer{};
  }

  char* data() { return data_.get(); }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::string_view view(size_t from = 0) const { return {data_.get() + from, size_ - from}; }

 private:
  static constexpr size_t kKeptBytes = 16 << 20;

  [[gnu::noinline]] void grow(size_t bytes) {
    capacity_ = std::max(size_ + bytes + 256, capacity_ * 2);
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
    std::copy_n(data_.get(), size_, larger.get());
    data_ = std::move(larger);
  }

  std::unique_ptr<char[]> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace tailrace
