#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "protocol/buffer.hpp"
#include "protocol/sql/context.hpp"

namespace tailrace::dump {

struct Literal {
  // DEFAULT is absent, and so is a value that only a server can work out. 0x and b'' are bytes.
  enum class Kind : uint8_t { null, absent, number, string, bytes };

  Kind kind = Kind::null;
  std::string_view text;
  std::string_view charset;  // Set if the literal names its own, as in _binary 'a'.
};

// The text is not a valid row. If `at` is near the end of the text, the row may only be incomplete.
class Mismatch : public std::runtime_error {
 public:
  Mismatch(const char* expected, const char* where) : std::runtime_error{expected}, at{where} {}

  const char* at;
};

// Reads the literals of one row. A literal is a view into the text if possible, and otherwise into the scratch buffer.
class LiteralReader {
 public:
  // A zero byte must follow the text.
  LiteralReader(std::string_view text, const sql::Context& context, std::string_view line_ends, Buffer& scratch);

  const char* position() const { return at_; }
  bool accept(char symbol) {
    if (*at_ != symbol) pass_blanks();
    if (*at_ != symbol) return false;
    ++at_;
    return true;
  }
  Literal literal();

 private:
  void pass_blanks();
  bool pass_comment();
  Literal number();
  Literal after_word();
  Literal call(std::string_view function, const char* start);

  std::string_view digits_argument(int bits_per_digit);
  void pass_arguments();
  void expect(std::string_view token);
  std::string_view string();
  std::string_view unescaped_string(const char* start, char quote);
  std::string_view digits_as_bytes(int bits_per_digit);

  const char* at_;
  const char* end_;
  char* out_;
  bool escapes_;
  bool in_versioned_comment_ = false;
  bool in_call_ = false;
  const sql::Context& context_;
  std::string_view line_ends_;
};

}  // namespace tailrace::dump
