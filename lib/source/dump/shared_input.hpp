#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "lib/base/file.hpp"

namespace tailrace::dump {

// Lets several imports read one dump, each at its own pace. A pipe is first copied to a temporary file with no name.
class SharedInput {
 public:
  SharedInput(std::string path, const std::stop_token& stop);

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::optional<File> copy_;
};

}  // namespace tailrace::dump
