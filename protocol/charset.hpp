// MySQL's character sets, read as CONVERT(x USING utf8mb4) reads them. Everything here is thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "protocol/buffer.hpp"

namespace tailrace {

class Charset {
 public:
  // Finds a set by the server's name for it, in any letter case. Returns null for "binary" and for a set that cannot be
  // read with certainty. The object lives as long as the program.
  static const Charset* find(std::string_view mysql_name);

  Charset() = default;
  Charset(const Charset&) = delete;
  Charset& operator=(const Charset&) = delete;
  virtual ~Charset() = default;

  virtual bool is_utf8() const { return false; }
  // Appends the text. If it cannot convert with certainty, it writes nothing and returns false.
  virtual bool to_utf8(std::string_view bytes, Buffer& out) const = 0;
};

// The character set of one of MySQL's or MariaDB's collation ids; empty if unknown. utf8mb3 has that name, not "utf8".
std::string_view charset_of_collation(unsigned id);

// In bytes. For an empty name, the most that any set has.
uint32_t widest_character(std::string_view charset);

// If UTF-8 text is longer than `most_bytes`, cuts it between two characters and appends "...".
std::string shortened(std::string text, size_t most_bytes);

}  // namespace tailrace
