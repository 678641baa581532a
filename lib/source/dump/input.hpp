#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace tailrace::dump {

// The bytes of a dump file, unpacked where its first bytes say gzip or zstd. Every fault is a SetupError.
class Input {
 public:
  // "-" is standard input.
  explicit Input(const std::string& path);
  ~Input();

  // Fills the front of `out` and says how far; 0 is the end.
  size_t read(std::span<char> out);

  // Both count the file as it is stored. A pipe has no total.
  uint64_t bytes_read() const;
  std::optional<uint64_t> total_bytes() const;

 private:
  class File;
  class Decoder;

  std::unique_ptr<File> file_;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace tailrace::dump
