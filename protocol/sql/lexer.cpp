#include "protocol/sql/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "protocol/decode_error.hpp"
#include "protocol/sql/versioned_comment.hpp"

namespace tailrace::sql {
namespace {

using Kind = Token::Kind;

size_t end_of_run(std::string_view text, size_t from, bool (*belongs)(char)) {
  while (from < text.size() && belongs(text[from])) ++from;
  return from;
}

std::string_view cut(std::string_view& text, char separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), first.size() + 1));
  return first;
}

bool is_one_of(const Token& token, std::string_view choices) {
  while (!choices.empty()) {
    if (equal_ignoring_case(token.text, cut(choices, '|'))) return true;
  }
  return false;
}

}  // namespace

Lexer::Lexer(std::string_view sql, const Context& context) : rest_{sql}, context_{&context} { next(); }

Token Lexer::next() {
  const Token passed = token_;
  pass_blanks();
  Kind kind = Kind::symbol;
  size_t size = 1;
  if (rest_.empty()) {
    kind = Kind::end;
    size = 0;
  } else if (rest_[0] == '`' || (rest_[0] == '"' && has_mode(mode::kAnsiQuotes))) {
    kind = Kind::quoted_name;
    size = quoted_size(false);
  } else if (rest_[0] == '\'' || rest_[0] == '"') {
    kind = Kind::string;
    size = quoted_size(!has_mode(mode::kNoBackslashEscapes));
  } else if (is_word_byte(rest_[0])) {
    // A name may begin with digits, and after a dot it may consist only of digits.
    const size_t word = end_of_run(rest_, 0, is_word_byte);
    const size_t number = passed.text == "." ? 0 : number_size();
    kind = number >= word ? Kind::number : Kind::word;
    size = std::max(number, word);
  }
  token_ = {kind, rest_.substr(0, size)};
  rest_.remove_prefix(size);
  return passed;
}

void Lexer::pass_blanks() {
  for (;;) {
    rest_.remove_prefix(end_of_run(rest_, 0, is_space));
    if (rest_.starts_with('#') || (rest_.starts_with("--") && (rest_.size() == 2 || is_space(rest_[2])))) {
      cut(rest_, '\n');
    } else if (rest_.starts_with("/*")) {
      pass_comment();
    } else if (in_versioned_comment_ && rest_.starts_with("*/")) {
      rest_.remove_prefix(2);
      in_versioned_comment_ = false;
    } else {
      return;
    }
  }
}

void Lexer::pass_comment() {
  if (const size_t opening = versioned_opening(rest_, *context_)) {
    rest_.remove_prefix(opening);
    in_versioned_comment_ = true;
    return;
  }
  const size_t end = rest_.find("*/", 2);
  if (end == std::string_view::npos) throw DecodeError{"a comment is never closed"};
  rest_.remove_prefix(end + 2);
}

size_t Lexer::quoted_size(bool escapes) const {
  const char quote = rest_[0];
  for (size_t i = 1; i < rest_.size(); ++i) {
    if (rest_[i] == quote) {
      if (++i == rest_.size() || rest_[i] != quote) return i;
    } else if (escapes && rest_[i] == '\\') {
      ++i;
    }
  }
  throw DecodeError{fmt::format("a {} is never closed", quote)};
}

size_t Lexer::number_size() const {
  const auto holds = [&](size_t at, std::string_view any) {
    return at < rest_.size() && any.find(rest_[at]) != std::string_view::npos;
  };
  size_t size = end_of_run(rest_, 0, is_digit);
  if (size == 0) return 0;
  if (holds(size, ".")) size = end_of_run(rest_, size + 1, is_digit);
  if (!holds(size, "eE")) return size;
  const size_t exponent = size + (holds(size + 1, "+-") ? 2 : 1);
  const size_t end = end_of_run(rest_, exponent, is_digit);
  return end > exponent ? end : size;
}

std::string Lexer::unquoted(const Token& token) const {
  if (token.kind == Kind::word) return std::string{token.text};
  const bool escapes = token.kind == Kind::string && !has_mode(mode::kNoBackslashEscapes);
  std::string text;
  for (size_t i = 1; i + 1 < token.text.size(); ++i) {
    char c = token.text[i];
    if (c == token.text[0]) {
      ++i;
    } else if (escapes && c == '\\') {
      c = unescape(token.text[++i]);
      if (c == '%' || c == '_') text += '\\';
    }
    text += c;
  }
  return text;
}

bool Lexer::at(std::string_view phrase) const { return Lexer{*this}.accept(phrase); }

bool Lexer::accept(std::string_view phrase) {
  Lexer ahead = *this;
  while (!phrase.empty()) {
    if (!is_one_of(ahead.token_, cut(phrase, ' '))) return false;
    ahead.next();
  }
  *this = ahead;
  return true;
}

void Lexer::expect(std::string_view phrase) {
  if (!accept(phrase)) fail(phrase);
}

std::string Lexer::name() {
  if (!token_.is_name()) fail("a name");
  return unquoted(next());
}

std::string Lexer::string() {
  if (token_.kind != Kind::string) fail("a string");
  return unquoted(next());
}

std::string Lexer::name_or_string() { return token_.is_name() ? name() : string(); }

TableName Lexer::table_name() {
  accept(".");
  std::string first = name();
  if (accept(".")) return {std::move(first), name()};
  return {context_->database, std::move(first)};
}

uint32_t Lexer::number() {
  uint32_t value = 0;
  const char* const end = token_.text.data() + token_.text.size();
  const auto [stop, error] = std::from_chars(token_.text.data(), end, value);
  if (error != std::errc{} || stop != end) fail("a whole number");
  next();
  return value;
}

void Lexer::skip() {
  size_t depth = 0;
  do {
    if (done()) fail(depth > 0 ? ")" : "more");
    const Token token = next();
    if (token.text == "(") ++depth;
    if (token.text == ")" && depth > 0) --depth;
  } while (depth > 0);
}

void Lexer::fail(std::string_view expected) const {
  throw DecodeError{fmt::format("expected {} but found {}", expected, done() ? "the end" : token_.text.substr(0, 64))};
}

}  // namespace tailrace::sql
