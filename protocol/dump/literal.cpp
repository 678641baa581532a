#include "protocol/dump/literal.hpp"

#include <array>
#include <utility>

#include "protocol/dump/scan.hpp"
#include "protocol/sql/lexer.hpp"
#include "protocol/sql/versioned_comment.hpp"

namespace tailrace::dump {
namespace {

using Kind = Literal::Kind;

constexpr auto kDigitValues = [] {
  std::array<uint8_t, 256> values{};
  values.fill(0xff);
  for (uint8_t i = 0; i < 10; ++i) values['0' + i] = i;
  for (uint8_t i = 0; i < 6; ++i) values['a' + i] = values['A' + i] = 10 + i;
  return values;
}();

constexpr auto kUnescaped = [] {
  std::array<char, 256> bytes{};
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = sql::unescape(static_cast<char>(i));
  return bytes;
}();

unsigned digit_value(char c) { return kDigitValues[static_cast<uint8_t>(c)]; }

const char* after_digits(const char* at) {
  while (sql::is_digit(*at)) ++at;
  return at;
}

}  // namespace

// No literal is longer than its text, so the scratch buffer never has to move.
LiteralReader::LiteralReader(std::string_view text, const sql::Context& context, std::string_view line_ends,
                             Buffer& scratch)
    : at_{text.begin()},
      end_{text.end()},
      out_{scratch.reserve(text.size())},
      escapes_{(context.sql_mode & sql::mode::kNoBackslashEscapes) == 0},
      context_{context},
      line_ends_{line_ends} {}

void LiteralReader::pass_blanks() {
  do {
    while (sql::is_space(*at_)) ++at_;
  } while ((*at_ == '/' || *at_ == '*' || *at_ == '#' || (*at_ == '-' && at_[1] == '-')) && pass_comment());
}

// Of a versioned comment it passes only the opening or the closing, since the server reads what is between them.
[[gnu::noinline]] bool LiteralReader::pass_comment() {
  const std::string_view rest{at_, end_};
  if (const size_t opening = sql::versioned_opening(rest, context_)) {
    at_ += opening;
    in_versioned_comment_ = true;
    return true;
  }
  if (rest.starts_with("*/") && std::exchange(in_versioned_comment_, false)) {
    at_ += 2;
    return true;
  }
  const bool block = rest.starts_with("/*");
  if (!block && *at_ != '#' && !(rest.starts_with("--") && sql::is_space(at_[2]))) return false;
  const size_t close = block ? rest.find("*/", 2) : rest.find_first_of(line_ends_);
  if (close == std::string_view::npos) throw Mismatch{"the end of a comment", end_};
  at_ += close + (block ? 2 : 1);
  return true;
}

Literal LiteralReader::literal() {
  if (*at_ == '\'') return {Kind::string, string()};
  if (*at_ >= '1' && *at_ <= '9') return number();
  if (std::string_view{at_, end_}.starts_with("NULL")) {
    at_ += 4;
    return {};
  }
  pass_blanks();
  if (*at_ == '\'' || *at_ == '"') return {Kind::string, string()};
  if (*at_ == '0' && (at_[1] == 'x' || at_[1] == 'b')) {
    at_ += 2;
    return {Kind::bytes, digits_as_bytes(at_[-1] == 'x' ? 4 : 1)};
  }
  return sql::is_word_byte(*at_) && !sql::is_digit(*at_) ? after_word() : number();
}

Literal LiteralReader::number() {
  const char* const start = at_;
  if (*at_ == '-' || *at_ == '+') ++at_;
  if (!sql::is_digit(at_[*at_ == '.' ? 1 : 0])) throw Mismatch{"a value", at_};
  at_ = after_digits(at_);
  if (*at_ == '.') at_ = after_digits(at_ + 1);
  if (*at_ == 'e' || *at_ == 'E') {
    at_ += at_[1] == '-' || at_[1] == '+' ? 2 : 1;
    if (!sql::is_digit(*at_)) throw Mismatch{"an exponent", at_};
    at_ = after_digits(at_);
  }
  return {Kind::number, {start, at_}};
}

[[gnu::noinline]] Literal LiteralReader::after_word() {
  const char* const start = at_;
  while (sql::is_word_byte(*at_)) ++at_;
  const std::string_view word{start, at_};
  const auto is = [&](std::string_view keyword) { return equal_ignoring_case(word, keyword); };
  if (word.starts_with('_')) {
    pass_blanks();
    if (*at_ == '_') throw Mismatch{"a string", at_};
    Literal introduced = literal();
    introduced.charset = word.substr(1);
    return introduced;
  }
  if (*at_ == '\'' && is("N")) return {Kind::string, string()};
  if (*at_ == '\'' && (is("X") || is("B"))) {
    ++at_;
    const std::string_view bytes = digits_as_bytes(is("X") ? 4 : 1);
    if (*at_ != '\'') throw Mismatch{"a digit", at_};
    ++at_;
    return {Kind::bytes, bytes};
  }
  if (is("NULL")) return {};
  if (is("DEFAULT")) return {Kind::absent};
  if (is("TRUE") || is("FALSE")) return {Kind::number, is("TRUE") ? "1" : "0"};
  if (in_call_ || !accept('(')) throw Mismatch{"a plain value", start};
  in_call_ = true;
  const Literal result = call(lower_case(word), start);
  in_call_ = false;
  return result;
}

// The functions that export tools wrap values in.
Literal LiteralReader::call(std::string_view function, const char* start) {
  Literal result{Kind::bytes};
  if (function == "unhex") {
    result.text = digits_argument(4);
    expect(")");
  } else if (function == "conv") {
    result.text = digits_argument(1);
    for (const std::string_view token : {",", "2", ",", "10", ")", "+", "0"}) expect(token);
  } else if (function == "convert") {
    result = literal();
    if (result.kind == Kind::bytes && accept(',')) {
      expect("UNSIGNED");
    } else {
      expect("USING");
      expect("UTF8MB4");
    }
    expect(")");
  } else if (function.ends_with("fromtext")) {
    // The order of a geometry's axes depends on its SRID, which these tools leave out.
    pass_arguments();
    result.kind = Kind::absent;
  } else {
    throw Mismatch{"a plain value", start};
  }
  return result;
}

std::string_view LiteralReader::digits_argument(int bits_per_digit) {
  const bool is_quoted = accept('\'');
  const std::string_view bytes = digits_as_bytes(bits_per_digit);
  if (is_quoted) expect("'");
  return bytes;
}

void LiteralReader::pass_arguments() {
  for (size_t depth = 1; depth > 0;) {
    if (at_ == end_ || *at_ == ';') throw Mismatch{"the end of a function", at_};
    if (*at_ == '\'' || *at_ == '"') {
      string();
      continue;
    }
    if (*at_ == '(') ++depth;
    if (*at_++ == ')') --depth;
  }
}

void LiteralReader::expect(std::string_view token) {
  pass_blanks();
  if (!equal_ignoring_case(std::string_view{at_, end_}.substr(0, token.size()), token))
    throw Mismatch{"a plain value", at_};
  at_ += token.size();
}

std::string_view LiteralReader::string() {
  const char quote = *at_;
  const char* const start = at_ + 1;
  at_ = find_either(start, end_, quote, escapes_ ? '\\' : quote);
  if (*at_ == quote && at_[1] != quote) return {start, at_++};
  return unescaped_string(start, quote);
}

// On entry, at_ points to the string's first escape.
std::string_view LiteralReader::unescaped_string(const char* start, char quote) {
  // These are locals because the compiler must assume that a write through a char* may change any member.
  const char* const end = end_;
  const char escape = escapes_ ? '\\' : quote;
  const char* at = at_;
  char* out = std::copy(start, at, out_);
  for (;;) {
    if (end - at < 2) throw Mismatch{"the end of a string", end};
    if (*at == quote && at[1] != quote) break;
    if (at[1] == '%' || at[1] == '_') *out++ = '\\';
    *out++ = kUnescaped[static_cast<uint8_t>(at[1])];
    const char* const plain = at + 2;
    at = find_either(plain, end, quote, escape);
    out = copy_bytes({plain, at}, out);
  }
  at_ = at + 1;
  return {std::exchange(out_, out), out};
}

// The digits fill the bytes from the right.
std::string_view LiteralReader::digits_as_bytes(int bits_per_digit) {
  const char* digit = at_;
  const char* stop = digit;
  while (digit_value(*stop) >> bits_per_digit == 0) ++stop;
  char* out = out_;
  const ptrdiff_t per_byte = 8 / bits_per_digit;
  for (ptrdiff_t count = (stop - digit - 1) % per_byte + 1; digit != stop; count = per_byte) {
    unsigned byte = 0;
    for (; count > 0; --count) byte = byte << bits_per_digit | digit_value(*digit++);
    *out++ = static_cast<char>(byte);
  }
  at_ = stop;
  return {std::exchange(out_, out), out};
}

}  // namespace tailrace::dump
