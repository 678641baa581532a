#include "protocol/dump/window.hpp"

#include <array>

#include "protocol/decode_error.hpp"
#include "protocol/dump/scan.hpp"
#include "protocol/sql/lexer.hpp"

namespace tailrace::dump {
namespace {

// Small enough to stay in the processor's cache between the read and the scan.
constexpr size_t kReadBytes = 256 << 10;

uint64_t count_lines(std::string_view text, char line_end) {
  uint64_t count = 0;
  for (size_t at = text.find(line_end); at != std::string_view::npos; at = text.find(line_end, at + 1)) ++count;
  return count;
}

}  // namespace

void throw_cut() { throw DecodeError{"the dump ends inside a statement, so it is incomplete"}; }

Window::Window(const Source& source) : source_{source} { *buffer_.reserve(0) = '\0'; }

uint64_t Window::line() const { return first_line_ + count_lines(buffer_.view().substr(0, passed_), line_ends_[0]); }

void Window::detect_line_ends() {
  ensure(kReadBytes);
  const std::string_view text = view().substr(0, kReadBytes);
  const size_t first = text.find_first_of("\r\n");
  const size_t after = text.find_first_not_of('\r', first);
  if (first != std::string_view::npos && (after == std::string_view::npos || text[after] != '\n')) line_ends_ = "\r\n";
}

bool Window::fill(size_t bytes) {
  if (ended_) return false;
  // The rest is moved only if at least as much was consumed, which keeps the total cost linear.
  if (const std::string_view rest = view(); passed_ >= rest.size()) {
    first_line_ = line();
    std::ranges::copy(rest, buffer_.data());
    buffer_.truncate(rest.size());
    passed_ = 0;
  }
  while (!ended_ && view().size() < bytes) {
    char* const room = buffer_.reserve(kReadBytes);
    const size_t size = source_({room, kReadBytes});
    room[size] = '\0';
    buffer_.commit(room + size);
    ended_ = size == 0;
  }
  return !ended_;
}

bool Window::extend(size_t most_bytes) {
  const size_t size = view().size();
  fill(std::min(size * 2 + 1, most_bytes));
  return view().size() > size;
}

bool Window::accept(std::string_view text) {
  if (!starts_with(text)) return false;
  pass(text.size());
  return true;
}

void Window::pass_spaces() {
  while (ensure(1) && sql::is_space(view()[0])) pass(1);
}

void Window::keep(size_t bytes, std::string* text) {
  if (text != nullptr) text->append(view().substr(0, std::min(bytes, kMaxKeptBytes - text->size())));
  pass(bytes);
}

bool Window::pass_until(std::string_view stop, std::string* text) {
  while (ensure(stop.size())) {
    const size_t found = view().find(stop);
    keep(std::min(found, view().size() - stop.size() + 1), text);
    if (found != std::string_view::npos) return true;
  }
  return false;
}

void Window::pass_line(std::string* text) {
  while (ensure(1)) {
    const std::string_view rest = view();
    const char* const found = find_either(rest.begin(), rest.end(), line_ends_.front(), line_ends_.back());
    keep(static_cast<size_t>(found - rest.begin()), text);
    if (found != rest.end()) return;
  }
}

std::string Window::take_line() {
  std::string text;
  pass_line(&text);
  while (!text.empty() && sql::is_space(text.back())) text.pop_back();
  return text;
}

bool Window::accept_comment(std::string& text) {
  if (accept("--") || accept("#")) {
    text = take_line();
    return true;
  }
  // No server has version 999999: it marks a command for MariaDB's client, with no delimiter after it.
  const bool for_client = starts_with("/*!999999") || starts_with("/*M!999999");
  if (!for_client && (starts_with("/*!") || starts_with("/*M!"))) return false;
  if (!accept("/*")) return false;
  text.clear();
  if (!pass_until("*/", &text)) throw DecodeError{"the dump ends inside a comment, so it is incomplete"};
  pass(2);
  return true;
}

void Window::pass_quoted(bool escapes, std::string* text) {
  const char quote = view()[0];
  keep(1, text);
  for (;;) {
    if (!ensure(2)) throw_cut();
    // The last byte is left for the next round, so that a backslash has the byte that it escapes at hand.
    const std::string_view rest = view();
    const char* const found = find_either(rest.begin(), rest.end() - 1, quote, escapes ? '\\' : quote);
    const auto before = static_cast<size_t>(found - rest.begin());
    if (*found == quote) return keep(before + 1, text);
    keep(found == rest.end() - 1 ? before : before + 2, text);
  }
}

void Window::pass_statement(std::string_view delimiter, uint64_t sql_mode, std::string* text) {
  std::array<bool, 256> notable{};
  for (const char c : {'\'', '"', '`', '#', '-', '/', delimiter[0]}) notable[static_cast<uint8_t>(c)] = true;
  const bool escapes = (sql_mode & sql::mode::kNoBackslashEscapes) == 0;
  const bool ansi_quotes = (sql_mode & sql::mode::kAnsiQuotes) != 0;

  for (;;) {
    if (!ensure(1)) throw_cut();
    const std::string_view rest = view();
    const char* const found = std::ranges::find_if(rest, [&](char c) { return notable[static_cast<uint8_t>(c)]; });
    keep(static_cast<size_t>(found - rest.begin()), text);
    if (found == rest.end()) continue;
    const char c = *found;
    if (c == delimiter[0] && accept(delimiter)) return;
    if (c == '\'' || c == '"' || c == '`') {
      pass_quoted(escapes && (c == '\'' || (c == '"' && !ansi_quotes)), text);
    } else if (c == '#' || (starts_with("--") && ensure(3) && sql::is_space(view()[2]))) {
      // The comment is left out, since the lexer would not end it at a CR.
      pass_line(nullptr);
    } else if (starts_with("/*") && !starts_with("/*!") && !starts_with("/*M!")) {
      keep(2, text);
      if (!pass_until("*/", text)) throw_cut();
      keep(2, text);
    } else {
      keep(1, text);
    }
  }
}

}  // namespace tailrace::dump
