#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "protocol/dump/reader.hpp"

namespace tailrace::dump {

// Finds the files that one file of a dump names in `source` or LOAD DATA. A dump may come from anyone, so it must not
// bring other files of this machine into an index or a log.
class NamedFiles {
 public:
  // The folder is empty for a pipe.
  NamedFiles(std::filesystem::path folder, std::filesystem::path outermost)
      : folder_{std::move(folder)}, open_{std::move(outermost)} {}

  // Calls `read` with the file's real path. Throws DecodeError unless it is in the folder, and not being read already.
  void follow(const std::string& name, const std::function<void(const std::filesystem::path&)>& read);

 private:
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> open_;
};

}  // namespace tailrace::dump
