// Converts the bytes of one value in a row image to its spelling in a Cell.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/binlog/table_map.hpp"
#include "protocol/buffer.hpp"
#include "protocol/byte_reader.hpp"
#include "protocol/schema.hpp"

namespace tailrace {
class Charset;
}

namespace tailrace::binlog {

class ValueReader {
 public:
  enum class Spelling : uint8_t {
    as_stored,  // The bytes are their own spelling.
    appended,
    unknown,
  };

  // The two must describe the same column.
  ValueReader(const LoggedColumn& logged, const Column& column);

  // Reads one value's bytes, without their length prefix.
  std::string_view take(ByteReader& in) const {
    return in.bytes(width_ != 0 ? width_ : in.little_endian(length_width_, "a value's length"), "a row's value");
  }

  // Whether its values are numbers or times, whose spelling fits into kLongestNumber.
  bool is_number() const { return is_number_; }
  // Use it if is_number(). `stored` comes from take(). Returns the text's end, or null if the value cannot be known.
  char* write_number(std::string_view stored, char* to) const;
  // Use it unless is_number().
  Spelling spell(std::string_view stored, Buffer& out) const;

 private:
  char* write_integer(uint64_t bits, size_t width, char* to) const;
  char* write_fraction(uint64_t fraction, char* to) const;
  Spelling spell_string(std::string_view bytes, Buffer& out) const;
  Spelling spell_compressed(std::string_view stored, Buffer& out) const;
  bool append_label(uint64_t number, Buffer& out) const;
  bool append_labels(uint64_t bits, Buffer& out) const;

  FieldType field_;
  Type type_;
  uint8_t width_;
  uint8_t length_width_;
  uint8_t scale_;
  bool is_number_;
  bool is_unsigned_;
  uint32_t length_;
  const Charset* charset_;
  bool is_utf8_;
  std::vector<std::optional<std::string>> labels_;  // A label that is not certain has no value.
};

}  // namespace tailrace::binlog
