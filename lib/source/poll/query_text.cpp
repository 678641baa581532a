#include "lib/source/poll/query_text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tailrace::polling {
namespace {

constexpr std::string_view kParameter = ":sql_last_value";

bool is_word_character(char character) {
  const auto byte = static_cast<unsigned char>(character);
  return std::isalnum(byte) != 0 || byte == '_' || byte == '$' || byte >= 0x80;
}

// Each of these functions returns the size of the token that `text` starts with. An unclosed token runs to the end.

size_t size_through(std::string_view text, std::string_view closing, size_t from) {
  const size_t found = text.find(closing, from);
  return found == text.npos ? text.size() : found + closing.size();
}

size_t quoted_size(std::string_view text, bool backslash_escapes) {
  for (size_t at = 1; at < text.size(); ++at) {
    const bool is_doubled = text[at] == text[0] && text.substr(at + 1).starts_with(text[0]);
    if (is_doubled || (backslash_escapes && text[at] == '\\')) {
      ++at;
    } else if (text[at] == text[0]) {
      return at + 1;
    }
  }
  return text.size();
}

size_t nested_comment_size(std::string_view text) {
  size_t at = 2;
  for (size_t depth = 1; depth > 0 && at < text.size();) {
    const auto pair = text.substr(at, 2);
    if (pair == "/*") ++depth;
    if (pair == "*/") --depth;
    at += pair == "/*" || pair == "*/" ? 2 : 1;
  }
  return at;
}

size_t word_size(std::string_view text) {
  return static_cast<size_t>(std::ranges::find_if_not(text, is_word_character) - text.begin());
}

size_t mysql_token_size(std::string_view text) {
  if (text[0] == '\'' || text[0] == '"' || text[0] == '`') return quoted_size(text, text[0] != '`');
  const bool has_dashes = text.starts_with("--") && (text.size() == 2 || static_cast<unsigned char>(text[2]) <= ' ');
  if (has_dashes || text[0] == '#') return size_through(text, "\n", 1);
  return text.starts_with("/*") ? size_through(text, "*/", 2) : word_size(text);
}

size_t postgresql_token_size(std::string_view text) {
  if (text[0] == '\'' || text[0] == '"') return quoted_size(text, false);
  if (text.starts_with("E'") || text.starts_with("e'")) return 1 + quoted_size(text.substr(1), true);
  if (text.starts_with("--")) return size_through(text, "\n", 2);
  if (text.starts_with("/*")) return nested_comment_size(text);
  const auto word = text.substr(0, word_size(text));
  if (const size_t tag_end = word.find('$', 1); text[0] == '$' && tag_end != word.npos)
    return size_through(text, word.substr(0, tag_end + 1), tag_end + 1);
  return word.size();
}

size_t token_size(std::string_view text, SourceConfig::Vendor vendor) {
  if (text.starts_with("::")) return 2;
  if (text[0] == ':') return 1 + word_size(text.substr(1));
  // An operator is one token, so that the > in <> or -> is not taken for a comparison.
  const size_t dash = text.starts_with("->") ? 1 : 0;
  if (const size_t size = std::min(text.find_first_not_of("<=>@", dash), text.size()); size > 0) return size;
  return std::max<size_t>(vendor == SourceConfig::Vendor::mysql ? mysql_token_size(text) : postgresql_token_size(text),
                          1);
}

// White space or a comment. MySQL runs the text of a comment that starts with /*! or /*M!.
bool is_blank(std::string_view token) {
  if (token.starts_with("/*")) return !token.starts_with("/*!") && !token.starts_with("/*M!");
  return token.starts_with("--") || (token.starts_with('#') && token.size() > 1) ||
         std::isspace(static_cast<unsigned char>(token[0])) != 0;
}

// What may follow a comparison, and cannot be a part of its right side.
bool ends_comparison(std::string_view token) {
  constexpr std::string_view kEndings[]{")",     "and",  "or",   "order", "group", "having", "union",
                                        "where", "join", "left", "right", "inner", "cross",  "then"};
  return std::ranges::any_of(kEndings, [&](auto word) { return equal_ignoring_case(token, word); });
}

// The literal goes in parentheses, so that its minus sign cannot form "--" with an earlier one.
std::string joined_with(const std::vector<std::string>& tokens, std::string_view literal) {
  std::string sql;
  for (const std::string& token : tokens) sql += token == kParameter ? fmt::format("({})", literal) : token;
  return sql;
}

}  // namespace

QueryText::QueryText(std::string_view sql, SourceConfig::Vendor vendor) {
  int depth = 0;
  for (std::string_view token, previous; !sql.empty(); sql.remove_prefix(token.size()), previous = token) {
    token = sql.substr(0, token_size(sql, vendor));
    if (token == "(") ++depth;
    if (token == ")") --depth;
    if (depth == 0 && previous != ".")
      is_limited_ |= equal_ignoring_case(token, "limit") || equal_ignoring_case(token, "fetch");
    // The config trims a final semicolon, but not one that a comment follows.
    if (token != ";" || depth != 0) tokens_.emplace_back(token);
  }
}

bool QueryText::has_parameter() const { return std::ranges::count(tokens_, kParameter) > 0; }

std::string QueryText::with(std::string_view literal) const { return joined_with(tokens_, literal); }

// Returns the index of the > or >= if this token is the parameter, and is that operator's whole right side.
std::optional<size_t> QueryText::operator_of_lower_bound(size_t parameter) const {
  if (tokens_[parameter] != kParameter) return std::nullopt;
  const auto at = tokens_.begin() + static_cast<ptrdiff_t>(parameter);
  const auto before = std::find_if_not(std::make_reverse_iterator(at), tokens_.rend(), is_blank);
  const auto after = std::find_if_not(at + 1, tokens_.end(), is_blank);
  if (before == tokens_.rend() || (*before != ">" && *before != ">=")) return std::nullopt;
  if (after != tokens_.end() && !ends_comparison(*after)) return std::nullopt;
  return tokens_.rend() - before - 1;
}

std::string QueryText::without_lower_bounds(std::string_view literal) const {
  auto tokens = tokens_;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (const auto comparison = operator_of_lower_bound(at)) {
      tokens[*comparison] = " IS";
      tokens[at] = " NOT NULL";
    }
  }
  return joined_with(tokens, literal);
}

bool QueryText::has_only_lower_bounds() const {
  for (size_t at = 0; at < tokens_.size(); ++at) {
    if (tokens_[at] == kParameter && !operator_of_lower_bound(at)) return false;
  }
  return true;
}

}  // namespace tailrace::polling
