#pragma once

#include <string>

#include "protocol/json/write.hpp"

namespace tailrace {

// Turns untrusted text into one line of valid UTF-8, which can neither forge a line nor control a terminal.
inline std::string printable(std::string_view text) {
  const bool is_valid = json::is_utf8(text);
  std::string line{text};
  for (char& letter : line) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || byte == 0x7f) letter = ' ';
    if (byte > 0x7f && !is_valid) letter = '?';
  }
  return line;
}

}  // namespace tailrace
