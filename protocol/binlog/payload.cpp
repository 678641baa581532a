#include "protocol/binlog/payload.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <new>

#include "protocol/binlog/layout.hpp"

namespace tailrace::binlog {

void PayloadReader::FreeContext::operator()(ZSTD_DCtx* context) const { ZSTD_freeDCtx(context); }

void PayloadReader::open(ByteReader body) {
  enum Field : uint8_t { kEnd = 0, kAlgorithm = 2 };
  enum Algorithm : uint8_t { kZstd = 0, kNone = 255 };
  uint64_t algorithm = kZstd;
  for (uint64_t field = 0; (field = body.packed_uint("a payload field")) != kEnd;) {
    ByteReader value(body.packed_bytes("a payload field"));
    if (field == kAlgorithm) algorithm = value.packed_uint("the compression algorithm");
  }
  if (algorithm != kZstd && algorithm != kNone) {
    throw DecodeError(fmt::format("the transaction is compressed by algorithm {}, and only zstd is known", algorithm));
  }
  if (!context_) context_.reset(ZSTD_createDCtx());
  if (!context_) throw std::bad_alloc();
  ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);
  input_ = body.rest();
  compressed_ = algorithm == kZstd;
  inside_frame_ = false;
  output_.clear();
  given_ = 0;
}

std::optional<std::string_view> PayloadReader::next() {
  if (!fill(1)) {
    output_.clear();
    given_ = 0;
    return std::nullopt;
  }
  fill(Header::kSize);
  ByteReader start(output_.view(given_));
  const size_t size = Header::read(start).size;
  if (size < Header::kSize || size > 2 * kLargestValue || !fill(size)) {
    throw DecodeError(
        fmt::format("the compressed transaction does not hold the event of {} bytes that it names", size));
  }
  const std::string_view event = output_.view(given_).substr(0, size);
  given_ += size;
  return event;
}

// Decompresses until `size` unread bytes are available, or returns false. Memory grows with the data that arrives, not
// with the size that an event claims.
bool PayloadReader::fill(size_t size) {
  if (output_.size() - given_ >= size) return true;
  if (given_ > 0) {
    const std::string_view kept = output_.view(std::exchange(given_, 0));
    std::memmove(output_.data(), kept.data(), kept.size());
    output_.truncate(kept.size());
  }
  while (output_.size() < size) {
    if (!inflate_more()) return false;
  }
  return true;
}

bool PayloadReader::inflate_more() {
  constexpr size_t kStep = 128 << 10;
  if (input_.empty() && !inside_frame_) return false;
  if (!compressed_) {
    const std::string_view step = input_.substr(0, kStep);
    output_.append(step);
    input_.remove_prefix(step.size());
    return true;
  }
  ZSTD_inBuffer from{input_.data(), input_.size(), 0};
  ZSTD_outBuffer to{output_.reserve(kStep), kStep, 0};
  const size_t result = ZSTD_decompressStream(context_.get(), &to, &from);
  if (ZSTD_isError(result) != 0) {
    throw DecodeError(fmt::format("the compressed transaction is damaged: {}", ZSTD_getErrorName(result)));
  }
  inside_frame_ = result != 0;
  if (inside_frame_ && from.pos == 0 && to.pos == 0) throw DecodeError("the compressed transaction is cut short");
  input_.remove_prefix(from.pos);
  output_.commit(static_cast<char*>(to.dst) + to.pos);
  return true;
}

}  // namespace tailrace::binlog
