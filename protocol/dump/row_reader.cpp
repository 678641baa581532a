#include "protocol/dump/row_reader.hpp"

#include <fmt/core.h>

#include <charconv>

#include "protocol/decode_error.hpp"

namespace tailrace::dump {
namespace {

using Kind = Literal::Kind;

// A mismatch this near the end of the window may be a word that the window cuts in two.
constexpr ptrdiff_t kLongestWord = 64;
constexpr uint32_t kMaxBits = 64;
constexpr uint32_t kMaxBinaryBytes = 255;

constexpr uint8_t bit(Kind kind) { return 1U << static_cast<unsigned>(kind); }

bool is_text(Type type) {
  return type == Type::text || type == Type::enumeration || type == Type::set || type == Type::json;
}

const Charset* session_charset(const std::string& name) {
  // In these, the second byte of a character may look like a backslash.
  const bool ambiguous = name == "big5" || name == "cp932" || name == "gb18030" || name == "gbk" || name == "sjis";
  const Charset* const charset = Charset::find(name);
  if (ambiguous || (charset == nullptr && name != "binary")) {
    throw DecodeError{fmt::format("a dump in {} cannot be read; make it with --default-character-set=utf8mb4", name)};
  }
  return charset;
}

std::optional<std::chrono::sys_seconds> parse_moment(std::string_view text) {
  const auto part = [&](size_t from, size_t size) {
    int value = 0;
    std::from_chars(text.begin() + from, text.begin() + from + size, value);
    return value;
  };
  using namespace std::chrono;
  const year_month_day date = year{part(0, 4)} / part(5, 2) / part(8, 2);
  if (!date.ok()) return std::nullopt;
  return sys_days{date} + hours{part(11, 2)} + minutes{part(14, 2)} + seconds{part(17, 2)};
}

}  // namespace

RowReader::RowReader(const Table& table, const std::vector<size_t>& places, const Session& session)
    : table_{table},
      context_{session.context()},
      charset_{session_charset(session.charset())},
      zone_offset_{session.zone_offset()},
      literals_(places.size()),
      cells_(table.columns.size()) {
  for (const size_t place : places) {
    const Column& column = table.columns[place];
    const bool in_utf8 = column.charset.empty() || column.charset == "binary";
    Field field{place, bit(Kind::string) | bit(Kind::number), Charset::find(in_utf8 ? "utf8mb4" : column.charset)};
    if (is_text(column.type)) {
      const Charset* const of_strings = charset_ != nullptr ? charset_ : field.own_charset;
      field.verbatim_kinds = of_strings != nullptr && of_strings->is_utf8() ? bit(Kind::string) : 0;
    } else if (column.type == Type::bit || column.sql_type == "binary" ||
               (column.type == Type::timestamp && zone_offset_ != std::chrono::minutes{0})) {
      field.verbatim_kinds = 0;
    } else if (column.type == Type::binary || column.type == Type::geometry || column.type == Type::vector) {
      field.verbatim_kinds |= bit(Kind::bytes);
    }
    fields_.push_back(field);
  }
}

Row RowReader::read(Window& window) {
  window.pass(scan_whole(window));
  return convert(literals_);
}

Row RowReader::convert(std::span<const Literal> literals) {
  respelled_.clear();
  rewritten_.clear();
  for (size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    const Literal& literal = literals[i];
    Cell& cell = cells_[field.place];
    if ((field.verbatim_kinds & bit(literal.kind)) != 0 &&
        (literal.charset.empty() || !is_text(table_.columns[field.place].type))) {
      cell = Cell::of(literal.text);
    } else if (literal.kind == Kind::null || literal.kind == Kind::absent) {
      cell = literal.kind == Kind::null ? Cell::null() : Cell{};
    } else {
      const size_t from = respelled_.size();
      respell(field, literal);
      rewritten_.push_back({field.place, from, respelled_.size() - from});
    }
  }
  // The buffer may move while it grows, so the views are made only now.
  for (const auto& [place, from, bytes] : rewritten_) cells_[place] = Cell::of(respelled_.view(from).substr(0, bytes));
  return cells_;
}

[[gnu::flatten]] size_t RowReader::scan(std::string_view text, std::string_view line_ends) {
  LiteralReader in{text, context_, line_ends, unescaped_};
  if (!in.accept('(')) throw Mismatch{"a row", in.position()};
  for (Literal& literal : literals_) {
    if (&literal != literals_.data() && !in.accept(',')) throw Mismatch{"a comma and another value", in.position()};
    literal = in.literal();
  }
  if (!in.accept(')')) throw Mismatch{"the end of the row", in.position()};
  return static_cast<size_t>(in.position() - text.begin());
}

size_t RowReader::scan_whole(Window& window) {
  for (;;) {
    const std::string_view text = window.view();
    try {
      return scan(text, window.line_ends());
    } catch (const Mismatch& mismatch) {
      const ptrdiff_t left = text.end() - mismatch.at;
      if (text.size() > kMaxRowBytes) throw RowTooLarge{"a row is longer than 2 GiB"};
      if (left <= kLongestWord && window.extend(kMaxRowBytes + 1)) continue;
      const std::string_view rest = window.view().substr(text.size() - static_cast<size_t>(left));
      if (left <= kLongestWord && rest.find_first_of(",);") == std::string_view::npos) throw_cut();
      window.pass(window.view().size() - rest.size());
      throw DecodeError{fmt::format("expected {} in {}, whose rows have {} values here", mismatch.what(),
                                    table_.name.text(), fields_.size())};
    }
  }
}

void RowReader::respell(const Field& field, const Literal& literal) {
  const Column& column = table_.columns[field.place];
  if (is_text(column.type)) {
    respell_text(field, literal);
  } else if (column.type == Type::bit) {
    respell_bits(column, literal);
  } else if (column.type == Type::binary) {
    respelled_.append(literal.text);
    for (size_t i = literal.text.size(); i < std::min(column.length, kMaxBinaryBytes); ++i) respelled_.push_back('\0');
  } else if (column.type == Type::timestamp) {
    respell_timestamp(column, literal.text);
  } else {
    refuse(column, "is given as bytes");
  }
}

void RowReader::respell_text(const Field& field, const Literal& literal) {
  const Column& column = table_.columns[field.place];
  if (literal.kind == Kind::number) {
    if (!column.labels.empty()) refuse(column, "is given as a number and not as a label");
    respelled_.append(literal.text);
    return;
  }
  const Charset* from = literal.kind == Kind::string && charset_ != nullptr ? charset_ : field.own_charset;
  if (!literal.charset.empty()) {
    from = equal_ignoring_case(literal.charset, "binary") ? field.own_charset : Charset::find(literal.charset);
  }
  if (from == nullptr || !from->to_utf8(literal.text, respelled_)) refuse(column, "cannot be converted to UTF-8");
}

void RowReader::respell_bits(const Column& column, const Literal& literal) {
  uint64_t value = 0;
  if (literal.kind == Kind::number) {
    const auto [stop, error] = std::from_chars(literal.text.begin(), literal.text.end(), value);
    if (error != std::errc{} || stop != literal.text.end()) refuse(column, "is not a whole number");
  } else {
    if (literal.text.size() > sizeof value) refuse(column, "has more than 64 bits");
    for (const char byte : literal.text) value = value << 8 | static_cast<uint8_t>(byte);
  }
  for (uint32_t bytes = (std::min(column.length, kMaxBits) + 7) / 8; bytes > 0; --bytes) {
    respelled_.push_back(static_cast<char>(value >> (8 * (bytes - 1))));
  }
}

void RowReader::respell_timestamp(const Column& column, std::string_view text) {
  static constexpr size_t kWholeSeconds = std::string_view{"2024-02-29 10:00:00"}.size();
  if (!zone_offset_) refuse(column, "is in a named time zone; make the dump with --tz-utc");
  if (text.size() < kWholeSeconds) refuse(column, "is not a date and a time");
  if (const auto local = parse_moment(text)) {
    const auto moment = *local - *zone_offset_;
    const auto day = std::chrono::floor<std::chrono::days>(moment);
    const std::chrono::year_month_day date{day};
    const std::chrono::hh_mm_ss time{moment - day};
    respelled_.append(fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}", int{date.year()}, unsigned{date.month()},
                                  unsigned{date.day()}, time.hours().count(), time.minutes().count(),
                                  time.seconds().count()));
    text.remove_prefix(kWholeSeconds);
  }
  respelled_.append(text);
}

void RowReader::refuse(const Column& column, std::string_view problem) const {
  throw DecodeError{fmt::format("a value of {}.{} {}", table_.name.text(), column.name, problem)};
}

}  // namespace tailrace::dump
