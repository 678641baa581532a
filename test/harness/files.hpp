#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace::test {

namespace fs = std::filesystem;

// A new, empty folder that goes with its owner.
class TempFolder {
 public:
  explicit TempFolder(const fs::path& parent = fs::temp_directory_path());
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

std::string read_file(const fs::path& file);
void write_file(const fs::path& file, std::string_view content);

// A separator at the very end starts no further part, so this also splits lines.
std::vector<std::string> split(std::string_view text, char separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::string environment(const char* name, const std::string& fallback = {});

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace tailrace::test
