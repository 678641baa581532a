#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "protocol/schema.hpp"
#include "protocol/sql/context.hpp"

namespace tailrace::sql {

// Bytes that may stand in a name without quotes.
constexpr bool is_word_byte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
inline bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

// The byte that a backslash and `c` stand for. Before % and _ the backslash stays as well.
constexpr char unescape(char c) {
  switch (c) {
    case '0': return '\0';
    case 'b': return '\b';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case 'Z': return '\x1a';
    default: return c;
  }
}

struct Token {
  enum class Kind : uint8_t { end, word, quoted_name, string, number, symbol };

  bool is_name() const { return kind == Kind::word || kind == Kind::quoted_name; }

  Kind kind = Kind::end;
  std::string_view text;  // As written, with its quotes.
};

// A cursor over the tokens of one statement. To look ahead, copy it. It skips comments, except the versioned ones that
// the server runs. The text and the context must outlive it. Unexpected input throws DecodeError.
class Lexer {
 public:
  Lexer(std::string_view sql, const Context& context);

  const Context& context() const { return *context_; }
  const Token& peek() const { return token_; }
  Token next();
  // At the end of the text or at a semicolon.
  bool done() const { return token_.kind == Token::Kind::end || token_.text == ";"; }

  // A phrase is keywords and symbols separated by spaces, with | between alternatives: "DROP INDEX|KEY".
  bool at(std::string_view phrase) const;
  bool accept(std::string_view phrase);
  void expect(std::string_view phrase);

  std::string name();
  std::string string();
  std::string name_or_string();
  TableName table_name();
  uint32_t number();

  // Skips one token, or a whole group in parentheses.
  void skip();

  [[noreturn]] void fail(std::string_view expected) const;

 private:
  void pass_blanks();
  void pass_comment();
  size_t quoted_size(bool escapes) const;
  size_t number_size() const;
  std::string unquoted(const Token& token) const;
  bool has_mode(uint64_t bit) const { return (context_->sql_mode & bit) != 0; }

  std::string_view rest_;
  const Context* context_;
  Token token_;
  bool in_versioned_comment_ = false;
};

}  // namespace tailrace::sql
