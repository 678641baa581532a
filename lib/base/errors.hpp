// An error's type says whether trying again can help. Any other exception is a failure at run time: exit status 1.
#pragma once

#include <stdexcept>
#include <string>

namespace tailrace {

// A mistake in the call, the config, the input or a server's set-up: exit status 2.
class SetupError : public std::runtime_error {
 public:
  SetupError(const std::string& cause, const std::string& remedy)
      : std::runtime_error{cause + "; " + remedy}, cause_size_{cause.size()} {}

  std::string cause() const { return {what(), cause_size_}; }
  std::string remedy() const { return what() + cause_size_ + 2; }

 private:
  size_t cause_size_;
};

// A server is down, busy or refusing for now. The service tries again; a one-shot command does so for a while.
class Outage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Unwinds a thread that was asked to stop while it waited.
class Stopped : public std::exception {
 public:
  const char* what() const noexcept override { return "stopped"; }
};

}  // namespace tailrace
