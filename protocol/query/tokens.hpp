// Splits a user's SQL into tokens, by the rules of the server that will run it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace::query {

// MySQL is read as under an empty sql_mode: "text" is a string, and || means OR.
// `other` is standard SQL with SQL Server's [names] and Oracle's q'[strings]'. Only its tokens are known.
enum class Dialect : uint8_t { mysql, postgresql, other };

struct Token {
  enum class Kind : uint8_t {
    blank,  // White space, or a comment that the server ignores.
    word,   // It may hold the placeholders {table} and {database}, as in {table}_items.
    quoted_name,
    string,
    number,
    parameter,  // :name
    symbol,     // An operator of several characters, such as <=> or ::, is one token.
    unknown,    // A comment that MySQL runs, or a quote or comment that is never closed.
  };

  Kind kind = Kind::blank;
  std::string_view text;  // As written. The texts of all tokens add up to the whole SQL.
};

std::vector<Token> tokenize(std::string_view sql, Dialect dialect);

// The name that a word or a quoted name stands for. PostgreSQL folds a word to lower case.
std::string name_of(const Token& token, Dialect dialect);

}  // namespace tailrace::query
