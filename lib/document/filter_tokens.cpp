#include "lib/document/filter_tokens.hpp"

#include <fmt/core.h>

#include "lib/base/errors.hpp"
#include "lib/document/number.hpp"
#include "protocol/sql/lexer.hpp"

namespace tailrace {
namespace {

bool starts_with_number(std::string_view text) {
  if (!take(text, '-')) take(text, '+');
  take(text, '.');
  return !text.empty() && is_digit(text.front());
}

}  // namespace

FilterTokens::FilterTokens(std::string_view where, const Origin& origin)
    : where_{where}, rest_{where}, origin_{origin} {
  scan();
}

FilterTokens::Token FilterTokens::next() {
  Token taken = std::move(token_);
  scan();
  return taken;
}

bool FilterTokens::accept(std::string_view text) {
  if ((token_.kind != Kind::word && token_.kind != Kind::symbol) || !equal_ignoring_case(token_.text, text))
    return false;
  scan();
  return true;
}

void FilterTokens::expect(std::string_view text) {
  if (!accept(text)) expected(text);
}

void FilterTokens::fail(const std::string& cause, const std::string& remedy) const {
  throw SetupError{fmt::format("{}: `where` {}", origin_.at("where"), cause), remedy};
}

void FilterTokens::expected(std::string_view what) const {
  const std::string_view found = where_.substr(token_.offset, where_.size() - rest_.size() - token_.offset);
  fail(found.empty() ? fmt::format("ends where it needs {}", what)
                     : fmt::format("has {} at character {}, where it needs {}", found, token_.offset + 1, what),
       "write it with =, <>, <, <=, >, >=, IN, BETWEEN, IS NULL, AND, OR and NOT; it has no functions, arithmetic or "
       "LIKE");
}

void FilterTokens::scan() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  token_ = {.offset = where_.size() - rest_.size()};
  if (rest_.empty()) return;
  if (rest_.starts_with("0x")) {
    scan_hex(scan_word().substr(2));
  } else if (rest_.starts_with("x'") || rest_.starts_with("X'")) {
    rest_.remove_prefix(1);
    scan_hex(scan_quoted());
  } else if (starts_with_number(rest_)) {
    scan_number();
  } else if (rest_.starts_with('\'') || rest_.starts_with('`') || rest_.starts_with('"')) {
    token_.kind = rest_.starts_with('\'') ? Kind::string : Kind::quoted_name;
    token_.text = scan_quoted();
  } else if (sql::is_word_byte(rest_.front())) {
    token_.kind = Kind::word;
    token_.text = scan_word();
  } else {
    token_.kind = Kind::symbol;
    token_.text = rest_.substr(0, std::max<size_t>(rest_.find_first_not_of("<=>!"), 1));
    rest_.remove_prefix(token_.text.size());
  }
}

void FilterTokens::scan_number() {
  const char* start = rest_.data();
  if (!take(rest_, '-')) take(rest_, '+');
  take_digits(rest_);
  if (take(rest_, '.')) take_digits(rest_);
  if ((take(rest_, 'e') || take(rest_, 'E')) && !take(rest_, '-')) take(rest_, '+');
  scan_word();
  token_.kind = Kind::number;
  token_.text.assign(start, rest_.data());
  if (!Decimal::parse(token_.text) && !parse_number<double>(token_.text)) {
    fail(fmt::format("has {}, which is not a number", token_.text),
         "put a name that starts with a digit in `backticks`");
  }
}

void FilterTokens::scan_hex(std::string_view digits) {
  Buffer bytes;
  if (!append_unhexed(digits, bytes)) expected("pairs of hex digits");
  token_.kind = Kind::hex;
  token_.text = bytes.view();
}

std::string FilterTokens::scan_quoted() {
  const char quote = rest_.front();
  rest_.remove_prefix(1);
  std::string text;
  // A doubled quote stands for one.
  while (!(take(rest_, quote) && !rest_.starts_with(quote))) {
    const bool escaped = quote == '\'' && take(rest_, '\\');
    if (rest_.empty()) {
      fail(fmt::format("opens a {} at character {} and never closes it", quote, token_.offset + 1),
           "add the closing quote");
    }
    text += escaped ? sql::unescape(rest_.front()) : rest_.front();
    rest_.remove_prefix(1);
  }
  return text;
}

std::string_view FilterTokens::scan_word() {
  const std::string_view word{rest_.begin(), std::ranges::find_if_not(rest_, sql::is_word_byte)};
  rest_.remove_prefix(word.size());
  return word;
}

}  // namespace tailrace
