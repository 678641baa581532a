// The tokens that matter to a parser, with their brackets paired.
#pragma once

#include <algorithm>

#include "protocol/query/tokens.hpp"

namespace tailrace::query {

// The tokens from `from` up to, and without, `to`.
struct Range {
  size_t from = 0;
  size_t to = 0;

  size_t size() const { return to - from; }
};

// Whether the word is among the choices, which have a space between them.
bool is_among(std::string_view word, std::string_view choices);

// The SQL must outlive it. A place past the end is allowed, and holds nothing.
class Text {
 public:
  // Throws Unreadable for brackets that do not pair, and for tokens whose effect is not known.
  Text(std::string_view sql, Dialect dialect);

  Dialect dialect() const { return dialect_; }
  bool mysql() const { return dialect_ == Dialect::mysql; }
  Range all() const { return {0, entries_.size()}; }

  const Token& token(size_t at) const { return entry(at).token; }
  // Whether it is one of these symbols or lower-case keywords. A word beside a dot is no keyword.
  bool is(size_t at, std::string_view choices) const { return is_among(entry(at).keyword, choices); }
  bool is_name(size_t at) const;
  std::string name(size_t at) const { return name_of(token(at), dialect_); }

  // The place after this token, or after its closing bracket if it opens one.
  size_t after(size_t at) const { return std::max(at, entry(at).closing) + 1; }
  Range inside(size_t opening) const { return {opening + 1, entry(opening).closing}; }
  bool is_bracketed(Range range) const {
    return range.size() >= 2 && is(range.from, "(") && after(range.from) == range.to;
  }
  Range without_brackets(Range range) const;
  bool opens_query(size_t at) const { return entry(at).opens_query; }
  // The parts between the commas that are in no further brackets.
  std::vector<Range> split(Range range) const;

  // Offsets in the SQL.
  size_t begin_of(size_t at) const { return static_cast<size_t>(token(at).text.data() - sql_.data()); }
  size_t end_of(size_t at) const { return begin_of(at) + token(at).text.size(); }

  [[noreturn]] void fail(size_t at) const;

 private:
  struct Entry {
    Token token;
    std::string keyword;
    size_t closing = 0;
    bool opens_query = false;
  };

  const Entry& entry(size_t at) const { return at < entries_.size() ? entries_[at] : nothing_; }
  void pair_brackets();

  std::string_view sql_;
  Dialect dialect_;
  std::vector<Entry> entries_;
  Entry nothing_;
};

}  // namespace tailrace::query
