#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "protocol/buffer.hpp"
#include "protocol/dump/reader.hpp"

namespace tailrace::dump {

// The part of a dump that has been read and not yet passed. It moves over comments and statements of any size.
class Window {
 public:
  // Of a comment or a statement, no more than this is kept.
  static constexpr size_t kMaxKeptBytes = 8 << 20;

  explicit Window(const Source& source);

  // A zero byte follows it. It lasts until the next call that reads.
  std::string_view view() const { return buffer_.view(passed_); }
  void pass(size_t bytes) { passed_ += bytes; }
  uint64_t line() const;

  // Reads until the view has that many bytes. False where the dump ends first.
  bool ensure(size_t bytes) { return view().size() >= bytes || fill(bytes); }
  // Doubles the view, up to `most_bytes`, so that scanning it again after each call stays linear. False where nothing
  // came.
  bool extend(size_t most_bytes);
  bool starts_with(std::string_view text) { return ensure(text.size()) && view().starts_with(text); }
  bool accept(std::string_view text);

  void pass_spaces();
  // Passes a comment that the server would not run, if one is next, and gives what it says.
  bool accept_comment(std::string& text);
  // Passes the rest of the line.
  std::string take_line();
  // Passes a statement and its delimiter. `text`, unless null, gains the statement.
  void pass_statement(std::string_view delimiter, uint64_t sql_mode, std::string* text);

 private:
  bool fill(size_t bytes);
  void keep(size_t bytes, std::string* text);
  bool pass_until(std::string_view stop, std::string* text);
  void pass_quoted(bool escapes, std::string* text);

  const Source& source_;
  Buffer buffer_;
  size_t passed_ = 0;
  uint64_t first_line_ = 1;  // Of the buffer.
  bool ended_ = false;
};

[[noreturn]] void throw_cut();

}  // namespace tailrace::dump
