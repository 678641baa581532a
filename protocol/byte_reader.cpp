#include "protocol/byte_reader.hpp"

#include <fmt/core.h>

namespace tailrace {

void ByteReader::cut_short(const char* field, uint64_t needed, size_t left) {
  throw DecodeError(fmt::format("{} is cut short: it needs {} bytes and {} are left", field, needed, left));
}

void ByteReader::not_packed(const char* field, uint8_t first) {
  throw DecodeError(fmt::format("{} starts with {:#04x}, which no length-encoded integer does", field, first));
}

}  // namespace tailrace
