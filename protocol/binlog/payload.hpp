#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "protocol/buffer.hpp"
#include "protocol/byte_reader.hpp"

struct ZSTD_DCtx_s;

namespace tailrace::binlog {

// Gives the events inside a TRANSACTION_PAYLOAD one at a time, so that a transaction of any size takes little memory.
class PayloadReader {
 public:
  // The body must outlast the calls to next().
  void open(ByteReader body);
  // The view lasts until the next call.
  std::optional<std::string_view> next();

 private:
  struct FreeContext {
    void operator()(ZSTD_DCtx_s* context) const;
  };

  bool fill(size_t size);
  bool inflate_more();

  std::unique_ptr<ZSTD_DCtx_s, FreeContext> context_;
  std::string_view input_;
  bool compressed_ = false;
  bool inside_frame_ = false;
  Buffer output_;
  size_t given_ = 0;  // Bytes at the front of output_ that next() has handed out.
};

}  // namespace tailrace::binlog
