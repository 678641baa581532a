// Whatever is printed of binary JSON is JSON.
#include "protocol/binlog/binary_json.hpp"

#include <cstdint>
#include <cstdlib>

#include "protocol/json/write.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tailrace::Buffer text;
  tailrace::Buffer minified;
  const bool printed = tailrace::binlog::append_binary_json({reinterpret_cast<const char*>(data), size}, text);
  const bool sound =
      printed ? tailrace::json::append_minified(text.view(), minified) && minified.view() == text.view() : text.empty();
  if (!sound) std::abort();
  return 0;
}
