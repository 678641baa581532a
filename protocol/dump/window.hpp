#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "protocol/buffer.hpp"
#include "protocol/dump/reader.hpp"

namespace tailrace::dump {

// A server takes rows of up to 1 GiB, and hex doubles them.
inline constexpr size_t kMaxRowBytes = size_t{1} << 31;

// The part of a dump that has been read but not yet consumed. It can skip comments and statements of any size.
class Window {
 public:
  // At most this much of a comment or a statement is kept.
  static constexpr size_t kMaxKeptBytes = 8 << 20;

  explicit Window(const Source& source);

  // A zero byte follows the view. It is valid until the next call that reads.
  std::string_view view() const { return buffer_.view(passed_); }
  void pass(size_t bytes) { passed_ += bytes; }
  uint64_t line() const;
  // Looks at the next line end. If it is a CR alone, then a CR ends lines from here on, as an LF does.
  void detect_line_ends();
  std::string_view line_ends() const { return line_ends_; }

  // Reads until the view has that many bytes. Returns false if the dump ends first.
  bool ensure(size_t bytes) { return view().size() >= bytes || fill(bytes); }
  // Doubles the view, up to `most_bytes`, so that scanning it again after each call stays linear. Returns false if no
  // more bytes came.
  bool extend(size_t most_bytes);
  bool starts_with(std::string_view text) { return ensure(text.size()) && view().starts_with(text); }
  bool accept(std::string_view text);

  void pass_spaces();
  // If the next thing is a comment that the server would not run, consumes it and stores it in `text`.
  bool accept_comment(std::string& text);
  // Consumes and returns the rest of the line.
  std::string take_line();
  // Consumes all before `stop`, and appends it to `text` unless that is null. Returns false if the dump ends first.
  bool pass_until(std::string_view stop, std::string* text);
  // Consumes a statement and its delimiter. Appends the statement to `text`, unless that is null.
  void pass_statement(std::string_view delimiter, uint64_t sql_mode, std::string* text);

 private:
  bool fill(size_t bytes);
  void keep(size_t bytes, std::string* text);
  void pass_line(std::string* text);
  void pass_quoted(bool escapes, std::string* text);

  const Source& source_;
  Buffer buffer_;
  size_t passed_ = 0;
  uint64_t first_line_ = 1;            // Of the buffer.
  std::string_view line_ends_ = "\n";  // The first of them is counted.
  bool ended_ = false;
};

[[noreturn]] void throw_cut();

}  // namespace tailrace::dump
