#include "protocol/query/tokens.hpp"

#include <algorithm>

#include "protocol/query/keywords.hpp"
#include "protocol/query/text.hpp"
#include "protocol/schema.hpp"

namespace tailrace::query {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kSpaces = " \t\n\r\f\v";
constexpr std::string_view kDigits = "0123456789";
constexpr size_t kLongestPostgresName = 63;

bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}
bool is_letter_or_digit(char c) { return is_letter(c) || kDigits.find(c) != kNowhere; }

char closing_of(char opening) {
  const size_t bracket = std::string_view{"[({<"}.find(opening);
  return bracket == kNowhere ? opening : "])}>"[bracket];
}

class Tokenizer {
 public:
  Tokenizer(std::string_view sql, Dialect dialect)
      : rest_{sql}, mysql_{dialect == Dialect::mysql}, other_{dialect == Dialect::other} {}

  std::vector<Token> run() {
    std::vector<Token> tokens;
    while (!rest_.empty()) {
      last_ = next();
      tokens.push_back(last_);
      rest_.remove_prefix(last_.text.size());
    }
    return tokens;
  }

 private:
  using Kind = Token::Kind;

  // A token that has no end takes the rest of the text.
  Token take(Kind kind, size_t size) const { return {size == kNowhere ? Kind::unknown : kind, rest_.substr(0, size)}; }
  bool holds(size_t at, std::string_view any) const { return at < rest_.size() && any.find(rest_[at]) != kNowhere; }
  size_t end_of_run(size_t from, std::string_view any) const {
    return std::min(rest_.find_first_not_of(any, from), rest_.size());
  }
  size_t end_of_letters(size_t at) const {
    while (at < rest_.size() && is_letter_or_digit(rest_[at])) ++at;
    return at;
  }
  bool follows_name() const { return last_.kind == Kind::word || last_.kind == Kind::quoted_name; }

  Token next() {
    if (holds(0, kSpaces)) return take(Kind::blank, end_of_run(0, kSpaces));
    if (at_line_comment()) {
      return take(Kind::blank, std::min(rest_.find_first_of(mysql_ ? "\n" : "\n\r"), rest_.size()));
    }
    if (rest_.starts_with("/*")) {
      const bool runs = mysql_ && (rest_.starts_with("/*!") || rest_.starts_with("/*M!"));
      return take(runs ? Kind::unknown : Kind::blank, end_of_comment());
    }
    if (holds(0, mysql_ ? "`" : "\"")) return take(Kind::quoted_name, end_of_quote(0, false));
    if (holds(0, "'\"")) return take(Kind::string, end_of_quote(0, mysql_));
    if (holds(0, "bBxXnN") && holds(1, "'")) return take(Kind::string, end_of_quote(1, mysql_));
    if (other_) {
      if (holds(0, "[`")) return take(Kind::quoted_name, end_of_quote(0, false));
      if (holds(0, "qQ") && holds(1, "'")) return take(Kind::string, end_of_oracle_string(1));
      if (holds(0, "nN") && holds(1, "qQ") && holds(2, "'")) return take(Kind::string, end_of_oracle_string(2));
    } else if (!mysql_) {
      if (holds(0, "eE") && holds(1, "'")) return take(Kind::string, end_of_escape_string());
      if (holds(0, "uU") && holds(1, "&") && holds(2, "'\"")) {
        return take(holds(2, "'") ? Kind::string : Kind::unknown, end_of_quote(2, false));
      }
      if (holds(0, "$")) return dollar_quote();
    }
    if (at_parameter()) return take(Kind::parameter, end_of_letters(1));
    if (const size_t size = number_size(); size > 0) return take(Kind::number, size);
    if (const size_t size = word_size(); size > 0) return take(Kind::word, size);
    return take(Kind::symbol, mysql_ ? mysql_symbol_size() : postgres_symbol_size());
  }

  bool at_line_comment() const {
    if (!mysql_) return rest_.starts_with("--");
    if (!rest_.starts_with("--")) return holds(0, "#");
    return rest_.size() == 2 || static_cast<unsigned char>(rest_[2]) <= ' ' || rest_[2] == '\x7f';
  }

  // Only PostgreSQL's comments nest.
  size_t end_of_comment() const {
    size_t depth = 1;
    for (size_t at = 2; at + 1 < rest_.size(); ++at) {
      const std::string_view pair = rest_.substr(at, 2);
      if (pair == "*/") {
        if (--depth == 0) return at + 2;
        ++at;
      } else if (pair == "/*" && !mysql_) {
        ++depth;
        ++at;
      }
    }
    return kNowhere;
  }

  size_t end_of_quote(size_t opening, bool escapes) const {
    const char quote = closing_of(rest_[opening]);
    for (size_t at = opening + 1; at < rest_.size(); ++at) {
      if (rest_[at] == quote) {
        if (++at == rest_.size() || rest_[at] != quote) return at;
      } else if (escapes && rest_[at] == '\\') {
        ++at;
      }
    }
    return kNowhere;
  }

  size_t end_of_oracle_string(size_t quote) const {
    if (quote + 1 == rest_.size()) return kNowhere;
    const size_t closing = rest_.find(std::string{closing_of(rest_[quote + 1]), '\''}, quote + 2);
    return closing == kNowhere ? kNowhere : closing + 2;
  }

  // A string on the next line continues E'...', and has escapes too.
  size_t end_of_escape_string() const {
    size_t end = end_of_quote(1, true);
    while (end != kNowhere) {
      size_t following = end_of_run(end, kSpaces);
      while (rest_.substr(following).starts_with("--")) {
        following = end_of_run(rest_.find_first_of("\n\r", following), kSpaces);
      }
      if (!holds(following, "'") || rest_.substr(end, following - end).find_first_of("\n\r") == kNowhere) break;
      end = end_of_quote(following, true);
    }
    return end;
  }

  Token dollar_quote() const {
    const size_t tag_end = holds(1, kDigits) ? 1 : end_of_letters(1);
    if (!holds(tag_end, "$")) return take(Kind::symbol, 1);
    const std::string_view tag = rest_.substr(0, tag_end + 1);
    const size_t closing = rest_.find(tag, tag.size());
    return take(Kind::string, closing == kNowhere ? kNowhere : closing + tag.size());
  }

  // PostgreSQL has colons of its own, as in tags[1:n].
  bool at_parameter() const {
    if (!holds(0, ":") || rest_.size() < 2 || !is_letter(rest_[1])) return false;
    if (mysql_ || last_.kind == Kind::blank) return true;
    if (last_.kind == Kind::word) return is_among(lower_case(last_.text), keywords::kBeforeBracket);
    return last_.kind == Kind::symbol && last_.text != ")" && last_.text != "]";
  }

  // MySQL's names may begin with digits, and after a dot they may have nothing else.
  size_t number_size() const {
    if (mysql_ && last_.text == ".") return 0;
    const size_t whole = end_of_run(0, kDigits);
    if (whole == 0 && (!holds(0, ".") || !holds(1, kDigits) || (mysql_ && follows_name()))) return 0;
    if (holds(0, "0") && holds(1, "xb")) {
      const size_t end = end_of_run(2, holds(1, "x") ? "0123456789abcdefABCDEF" : "01");
      if (end > 2 && end == word_size()) return end;
    }
    size_t size = holds(whole, ".") ? end_of_run(whole + 1, kDigits) : whole;
    if (holds(size, "eE")) {
      const size_t exponent = size + (holds(size + 1, "+-") ? 2 : 1);
      if (holds(exponent, kDigits)) size = end_of_run(exponent, kDigits);
    }
    return mysql_ && size == whole && word_size() > whole ? 0 : size;
  }

  size_t word_size() const {
    for (size_t at = 0;;) {
      at = end_of_letters(at);
      const std::string_view tail = rest_.substr(at);
      if (!tail.starts_with('$') && !tail.starts_with("{table}") && !tail.starts_with("{database}")) return at;
      at += tail.starts_with('$') ? 1 : tail.find('}') + 1;
    }
  }

  size_t mysql_symbol_size() const {
    for (const std::string_view symbol :
         {"<=>", "->>", "->", "<=", ">=", "<>", "!=", "<<", ">>", "||", "&&", ":=", "@@"}) {
      if (rest_.starts_with(symbol)) return symbol.size();
    }
    return 1;
  }

  // An operator is a run of these characters. Unless it has an unusual one, it does not end in a sign.
  size_t postgres_symbol_size() const {
    if (rest_.starts_with("::") || rest_.starts_with(":=")) return 2;
    size_t size = 0;
    for (; size < kLongestPostgresName && holds(size, "+-*/<>=~!@#%^&|`?"); ++size) {
      if (const std::string_view pair = rest_.substr(size, 2); pair == "--" || pair == "/*") break;
    }
    if (rest_.substr(0, size).find_first_of("~!@#%^&|`?") == kNowhere) {
      while (size > 1 && holds(size - 1, "+-")) --size;
    }
    return std::max<size_t>(size, 1);
  }

  std::string_view rest_;
  bool mysql_;
  bool other_;
  Token last_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view sql, Dialect dialect) { return Tokenizer{sql, dialect}.run(); }

std::string name_of(const Token& token, Dialect dialect) {
  std::string name;
  if (token.kind == Token::Kind::quoted_name) {
    for (size_t at = 1; at + 1 < token.text.size(); ++at) {
      name += token.text[at];
      if (token.text[at] == token.text.back()) ++at;
    }
  } else {
    name = dialect == Dialect::postgresql ? lower_case(token.text) : std::string{token.text};
  }
  // PostgreSQL cuts a long name, between two characters.
  if (dialect == Dialect::postgresql && name.size() > kLongestPostgresName) {
    size_t size = kLongestPostgresName;
    while (size > 0 && (static_cast<unsigned char>(name[size]) & 0xc0) == 0x80) --size;
    name.resize(size);
  }
  return name;
}

}  // namespace tailrace::query
