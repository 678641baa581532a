#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tailrace::binlog {

// A place in one server's binlog.
struct Position {
  // From "binlog.000042:1234". The file's name must end in a dot and a number.
  static std::optional<Position> parse(std::string_view text);
  std::string text() const;

  bool operator==(const Position&) const = default;
  // Files are ordered by their number, so binlog.1000000 follows binlog.999999.
  std::strong_ordering operator<=>(const Position& other) const;

  std::string file;
  uint64_t offset = 0;
};

}  // namespace tailrace::binlog
