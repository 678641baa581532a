#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/config/rule.hpp"

namespace tailrace {

// Splits a `where` into tokens, one at a time, and makes its error messages.
class FilterTokens {
 public:
  enum class Kind { end, word, quoted_name, number, string, hex, symbol };

  struct Token {
    Kind kind = Kind::end;
    std::string text;  // With quotes and escapes undone.
    size_t offset = 0;
  };

  FilterTokens(std::string_view where, const Origin& origin);

  const Token& peek() const { return token_; }
  Token next();
  // Takes the next token if it is this keyword, in any letter case, or this symbol.
  bool accept(std::string_view text);
  void expect(std::string_view text);

  // Both throw SetupError.
  [[noreturn]] void fail(const std::string& cause, const std::string& remedy) const;
  [[noreturn]] void expected(std::string_view what) const;

 private:
  void scan();
  void scan_number();
  void scan_hex(std::string_view digits);
  std::string scan_quoted();
  std::string_view scan_word();

  std::string_view where_;
  std::string_view rest_;
  const Origin& origin_;
  Token token_;
};

}  // namespace tailrace
