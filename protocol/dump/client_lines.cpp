#include "protocol/dump/client_lines.hpp"

#include "protocol/charset.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/dump/scan.hpp"
#include "protocol/schema.hpp"

namespace tailrace::dump {

bool is_tools_warning(std::string_view line) {
  const std::string text = lower_case(line.substr(0, 400));
  if (text.starts_with("warning: ") || trimmed(text) == "enter password:") return true;
  const size_t colon = text.find(": ");
  if (colon == std::string::npos || text.find_first_of(" \t") < colon) return false;
  std::string_view program = std::string_view{text}.substr(0, colon);
  if (program.ends_with(".exe")) program.remove_suffix(4);
  if (!program.ends_with("dump") && !program.ends_with("mysqlpump")) return false;

  const std::string_view message = std::string_view{text}.substr(colon + 2);
  if (message.starts_with("[warning]") || message.starts_with("warning") ||
      message.starts_with("deprecated program name") || message.ends_with("when trying to dump tablespaces")) {
    return true;
  }
  throw DecodeError{"the dump holds an error of the tool that made it: " + shortened(std::string{line}, 200)};
}

std::optional<std::string_view> argument_of(std::string_view command, std::string_view line,
                                            std::string_view delimiter) {
  if (line.size() <= command.size() || !equal_ignoring_case(line.substr(0, command.size()), command) ||
      !sql::is_space(line[command.size()])) {
    return std::nullopt;
  }
  std::string_view argument = trimmed(line.substr(command.size()));
  if (argument.ends_with(delimiter)) argument.remove_suffix(delimiter.size());
  return trimmed(argument);
}

}  // namespace tailrace::dump
