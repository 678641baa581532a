#pragma once

#include <filesystem>
#include <string_view>
#include <utility>

namespace tailrace {

// An open file descriptor. Every failure throws std::system_error with the path in its message.
class File {
 public:
  File(const std::filesystem::path& path, int flags, unsigned mode = 0640);
  static File standard_output();

  File(File&& other) noexcept : path_{std::move(other.path_)}, descriptor_{std::exchange(other.descriptor_, -1)} {}
  File& operator=(File&&) = delete;
  ~File();

  void write(std::string_view bytes);
  void sync();
  // Takes an exclusive lock that lasts as long as the file is open; false if another process has it.
  bool try_lock();
  int descriptor() const { return descriptor_; }

 private:
  File() = default;
  [[noreturn]] void fail(const char* verb) const;

  std::filesystem::path path_;
  int descriptor_ = -1;
};

// Replaces the file atomically: after a crash of the process or the machine, it has the old content or the new.
void replace_file(const std::filesystem::path& path, std::string_view content);

}  // namespace tailrace
