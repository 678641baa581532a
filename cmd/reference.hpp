// The man page and the shell completions. They are made from the same descriptions as --help.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tailrace::cmd {

// The program, a command or a group of commands.
struct Topic {
  struct Parameter {
    std::vector<std::string> flags;  // "-c", "--config"; none for an argument.
    std::string placeholder;         // Empty if it takes no value.
    std::string help;
    bool is_common = false;
  };

  std::string name;
  std::string summary;
  std::string footer;
  std::vector<Parameter> parameters;
  std::vector<Topic> commands;
};

// By the name that --generate takes.
const std::map<std::string, std::function<std::string(const Topic& program)>>& reference_writers();

}  // namespace tailrace::cmd
