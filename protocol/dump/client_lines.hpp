// The lines of a dump that are not SQL: commands for the mysql client, and what the dump tool printed.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tailrace::dump {

// Whether the line is a harmless message of the tool, which `docker exec -t` and `2>&1` put into the dump. Throws
// DecodeError if it is an error message, since rows may then be missing.
bool is_tools_warning(std::string_view line);

// If the line is this command, returns its argument. A delimiter at the end of the line is no part of it.
std::optional<std::string_view> argument_of(std::string_view command, std::string_view line,
                                            std::string_view delimiter);

}  // namespace tailrace::dump
