#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace tailrace {

// A user and a password, or the parts of an AWS key.
struct Credentials {
  std::string name;
  std::string secret;
  std::string session_token;
  std::optional<std::chrono::system_clock::time_point> expires;
};

}  // namespace tailrace
