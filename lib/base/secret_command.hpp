#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

namespace tailrace {

// A program that prints a secret. No error quotes its arguments or its output, since either may hold one.
struct SecretCommand {
  std::vector<std::string> arguments;  // Empty if there is no command.
  std::filesystem::path folder;        // Where it runs. Empty for our own folder.
  std::string subject;                 // What errors call it.

  bool is_set() const { return !arguments.empty(); }
  // Returns the standard output, without the line end. Throws SetupError if the program cannot be started, and Outage
  // if it fails, hangs or prints nothing.
  std::string run(const std::stop_token& stop) const;
};

}  // namespace tailrace
