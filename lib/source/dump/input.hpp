#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace tailrace::dump {

// Reads a dump file, and decompresses it if its first bytes show gzip or zstd. Every fault is a SetupError.
class Input {
 public:
  // "-" is standard input.
  explicit Input(const std::string& path);
  ~Input();

  // Reads into the front of `out`, and returns the number of bytes. It returns 0 at the end.
  size_t read(std::span<char> out);

  // Both count the stored, possibly compressed, bytes. A pipe has no total.
  uint64_t bytes_read() const;
  std::optional<uint64_t> total_bytes() const;

 private:
  class File;
  class Decoder;

  std::unique_ptr<File> file_;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace tailrace::dump
