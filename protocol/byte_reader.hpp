#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "protocol/decode_error.hpp"
#include "protocol/unaligned.hpp"

namespace tailrace {

// Reads fields from the front of some bytes, and never past their end. Integers are little-endian unless the name says
// otherwise. If the bytes end early, it throws a DecodeError that names `field`.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(uint64_t count, const char* field) {
    if (count > rest_.size()) [[unlikely]]
      cut_short(field, count, rest_.size());
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  void skip(uint64_t count, const char* field) { bytes(count, field); }

  uint8_t peek(const char* field) const { return ByteReader(*this).u8(field); }
  uint8_t u8(const char* field) { return static_cast<uint8_t>(bytes(1, field)[0]); }
  uint16_t u16(const char* field) { return fixed<uint16_t>(field); }
  uint32_t u24(const char* field) { return static_cast<uint32_t>(little_endian(3, field)); }
  uint32_t u32(const char* field) { return fixed<uint32_t>(field); }
  uint64_t u64(const char* field) { return fixed<uint64_t>(field); }

  // Of up to 8 bytes.
  uint64_t little_endian(size_t width, const char* field) {
    switch (width) {
      case 1: return u8(field);
      case 2: return u16(field);
      case 4: return u32(field);
      case 8: return u64(field);
      default: break;
    }
    uint64_t value = 0;
    int shift = 0;
    for (const char byte : bytes(width, field)) {
      value |= uint64_t{static_cast<uint8_t>(byte)} << shift;
      shift += 8;
    }
    return value;
  }
  uint64_t big_endian(size_t width, const char* field) {
    uint64_t value = 0;
    for (const char byte : bytes(width, field)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }

  // MySQL's length-encoded integer. If 0xfb may stand for NULL, peek first.
  uint64_t packed_uint(const char* field) {
    switch (const uint8_t first = u8(field)) {
      case 0xfc: return u16(field);
      case 0xfd: return u24(field);
      case 0xfe: return u64(field);
      case 0xfb:
      case 0xff: not_packed(field, first);
      default: return first;
    }
  }
  // Reads a length-encoded count, and then that many bytes.
  std::string_view packed_bytes(const char* field) { return bytes(packed_uint(field), field); }
  // Bytes up to a NUL, which is passed over.
  std::string_view until_nul(const char* field) {
    const std::string_view text = bytes(std::min(rest_.find('\0'), rest_.size()), field);
    skip(1, field);
    return text;
  }

  // Takes all that is left; unread() only looks at it.
  std::string_view rest() { return bytes(rest_.size(), ""); }
  std::string_view unread() const { return rest_; }
  size_t remaining() const { return rest_.size(); }
  bool empty() const { return rest_.empty(); }

 private:
  static_assert(std::endian::native == std::endian::little);

  template <typename Integer>
  Integer fixed(const char* field) {
    return load<Integer>(bytes(sizeof(Integer), field).data());
  }

  [[noreturn]] static void cut_short(const char* field, uint64_t needed, size_t left);
  [[noreturn]] static void not_packed(const char* field, uint8_t first);

  std::string_view rest_;
};

}  // namespace tailrace
