#include "protocol/binlog/inflate.hpp"

#include <fmt/core.h>
#include <libdeflate.h>

#include <memory>
#include <new>

#include "protocol/binlog/layout.hpp"

namespace tailrace::binlog {

void inflate_mariadb(std::string_view packed, Buffer& out) {
  constexpr uint8_t kMethodBits = 0xf0;
  constexpr uint8_t kDeflate = 0x80;
  constexpr uint8_t kNoZlibWrapper = 0x08;
  constexpr uint8_t kSizeWidthBits = 0x07;
  constexpr uint64_t kBestRatio = 1032;  // No deflate stream does better.

  ByteReader in(packed);
  const uint8_t flags = in.u8("the compression method");
  if ((flags & kMethodBits) != kDeflate)
    throw DecodeError(fmt::format("compression method {:#04x} is not known", flags));
  const uint64_t size = in.big_endian(flags & kSizeWidthBits, "the uncompressed size");
  const std::string_view data = in.rest();
  if (size > std::min(data.size() * kBestRatio, 2 * kLargestValue)) {
    throw DecodeError(fmt::format("{} compressed bytes claim to hold {}", data.size(), size));
  }

  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  const auto inflate = (flags & kNoZlibWrapper) != 0 ? libdeflate_deflate_decompress : libdeflate_zlib_decompress;
  char* to = out.reserve(size);
  if (inflate(decompressor.get(), data.data(), data.size(), to, size, nullptr) != LIBDEFLATE_SUCCESS) {
    throw DecodeError("the compressed data is damaged");
  }
  out.commit(to + size);
}

}  // namespace tailrace::binlog
