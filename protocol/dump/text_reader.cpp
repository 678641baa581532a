#include "protocol/dump/text_reader.hpp"

#include <array>
#include <numeric>
#include <utility>

#include "protocol/dump/definitions.hpp"
#include "protocol/dump/place.hpp"
#include "protocol/dump/row_reader.hpp"
#include "protocol/dump/scan.hpp"

namespace tailrace::dump {
namespace {

constexpr uint8_t kNoDigit = 0xff;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

constexpr std::array<uint8_t, 256> values_of(std::string_view digits, std::string_view other_spelling = {}) {
  std::array<uint8_t, 256> values{};
  values.fill(kNoDigit);
  for (const std::string_view each : {digits, other_spelling}) {
    for (size_t i = 0; i < each.size(); ++i) values[static_cast<uint8_t>(each[i])] = static_cast<uint8_t>(i);
  }
  return values;
}

constexpr auto kHexValues = values_of("0123456789abcdef", "0123456789ABCDEF");
constexpr auto kBase64Values = values_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");

// Splits one line into literals. They are views into the text if possible, and otherwise into a buffer.
class LineScanner {
 public:
  LineScanner(const TextFormat& format, const Table& table, const std::vector<size_t>& places)
      : format_{format},
        table_{table},
        escapes_{!format.escape.empty() && format.escape != format.enclosure},
        literals_(places.size()) {
    for (const size_t place : places) {
      const Column& column = table.columns[place];
      raw_bits_.push_back(column.type == Type::bit && !format.escapes_bits ? column.length : 0);
    }
  }

  std::span<const Literal> literals() const { return literals_; }

  // Returns the size of the line, or 0 if the text ends first.
  size_t scan(std::string_view text) {
    if (text.size() < format_.line_start.size()) return 0;
    if (!text.starts_with(format_.line_start)) throw DecodeError{"a line does not start with " + format_.line_start};
    at_ = text.begin() + format_.line_start.size();
    end_ = text.end();
    // A value may be unescaped and then decoded, and neither makes it longer.
    out_ = scratch_.reserve(2 * text.size());
    for (size_t i = 0; i < literals_.size(); ++i) {
      Literal& literal = literals_[i];
      const bool is_read = raw_bits_[i] > 0 ? read_bits(raw_bits_[i], literal) : read_value(literal);
      if (!is_read || !pass_terminator(i + 1 == literals_.size())) return 0;
      if (!format_.fields.empty() && literal.kind == Literal::Kind::string) decode(format_.fields[i], literal);
    }
    return static_cast<size_t>(at_ - text.begin());
  }

 private:
  bool starts(const char* at, const std::string& text) const {
    return at != end_ && *at == text[0] && (text.size() == 1 || std::string_view{at, end_}.starts_with(text));
  }
  bool is_terminator(const char* at) const { return starts(at, format_.field_end) || starts(at, format_.line_end); }

  // Stops at the terminator. Returns false if the text ends first.
  bool read_value(Literal& literal) {
    const bool enclosed = !format_.enclosure.empty() && starts(at_, format_.enclosure);
    const char first = enclosed ? format_.enclosure[0] : format_.field_end[0];
    const char second = enclosed ? first : format_.line_end[0];
    const char escape = escapes_ ? format_.escape[0] : first;
    const char* const start = at_ + (enclosed ? 1 : 0);
    const char* uncopied = start;
    const char* at = start;
    char* out = out_;
    for (;;) {
      at = find_either(at, end_, first, second, escape);
      if (at == end_) return false;
      const bool is_escape = escapes_ && *at == escape;
      if (is_escape || (enclosed && starts(at + 1, format_.enclosure))) {
        if (at + 1 == end_) return false;
        out = copy_bytes({uncopied, at}, out);
        *out++ = is_escape ? sql::unescape(at[1]) : first;
        uncopied = at += 2;
      } else if (is_terminator(at + (enclosed ? 1 : 0))) {
        break;
      } else {
        ++at;
      }
    }
    at_ = at + (enclosed ? 1 : 0);
    const std::string_view written{start, at};
    literal = {enclosed ? Literal::Kind::string : kind_of(written), written};
    if (uncopied != start) {
      out = copy_bytes({uncopied, at}, out);
      literal.text = {std::exchange(out_, out), out};
    }
    return true;
  }

  bool read_bits(uint32_t bits, Literal& literal) {
    const size_t size = (bits + 7) / 8;
    const std::string_view rest{at_, end_};
    const bool is_null = rest.size() > 2 && rest.starts_with("\\N") && is_terminator(at_ + 2);
    if (!is_null && (rest.size() <= size || rest == "\\N")) return false;
    literal = {Literal::Kind::bytes, rest.substr(0, is_null ? 2 : size)};
    // One value of 15 bits is written like NULL.
    if (is_null) literal.kind = size == 2 && bits >= 15 ? Literal::Kind::absent : Literal::Kind::null;
    at_ += literal.text.size();
    return true;
  }

  Literal::Kind kind_of(std::string_view bare) const {
    if (bare.size() == 2 && bare[1] == 'N' && !format_.escape.empty() && bare[0] == format_.escape[0]) {
      return Literal::Kind::null;
    }
    if (bare != "NULL") return Literal::Kind::string;
    if (!format_.enclosure.empty()) return Literal::Kind::null;
    // With neither an enclosure nor an escape, NULL and the text "NULL" are written alike.
    return format_.escape.empty() ? Literal::Kind::absent : Literal::Kind::string;
  }

  bool pass_terminator(bool is_last) {
    const std::string& expected = is_last ? format_.line_end : format_.field_end;
    if (static_cast<size_t>(end_ - at_) < expected.size()) return false;
    if (!starts(at_, expected)) {
      throw DecodeError{fmt::format("a line has {} than the {} values of {}", is_last ? "more" : "fewer",
                                    literals_.size(), table_.name.text())};
    }
    at_ += expected.size();
    return true;
  }

  void decode(const TextFormat::Field& field, Literal& literal) {
    if (field.encoding == TextFormat::Encoding::plain) return;
    const bool is_hex = field.encoding == TextFormat::Encoding::hex;
    const auto& values = is_hex ? kHexValues : kBase64Values;
    const unsigned width = is_hex ? 4 : 6;
    char* out = out_;
    unsigned bits = 0;
    // Hex digits fill the bytes from the right.
    unsigned count = is_hex && literal.text.size() % 2 == 1 ? 4 : 0;
    for (const char digit : literal.text) {
      const uint8_t value = values[static_cast<uint8_t>(digit)];
      if (value == kNoDigit) {
        if (!is_hex && (digit == '=' || sql::is_space(digit))) continue;
        throw DecodeError{
            fmt::format("a value of {}.{} is not {}", table_.name.text(), field.column, is_hex ? "hex" : "base64")};
      }
      bits = bits << width | value;
      count += width;
      if (count >= 8) *out++ = static_cast<char>(bits >> (count -= 8));
    }
    literal = {Literal::Kind::bytes, {std::exchange(out_, out), out}};
  }

  const TextFormat& format_;
  const Table& table_;
  const bool escapes_;
  std::vector<Literal> literals_;
  std::vector<uint32_t> raw_bits_;  // For each field, the width of a BIT that is not escaped, or 0.
  Buffer scratch_;
  const char* at_ = nullptr;
  const char* end_ = nullptr;
  char* out_ = nullptr;
};

std::vector<size_t> places_of_fields(const Table& table, const TextFormat& format) {
  std::vector<size_t> places(format.fields.empty() ? table.columns.size() : 0);
  std::iota(places.begin(), places.end(), 0);
  for (const TextFormat::Field& field : format.fields) add_place(table, field.column, places);
  return places;
}

}  // namespace

void read_text(const Source& source, Handler& handler, const Table& table, const TextFormat& format, Session& session) {
  if (format.field_end.empty() || format.line_end.empty() || format.enclosure.size() > 1 || format.escape.size() > 1) {
    throw DecodeError{"fields and lines need a terminator, and an enclosure or an escape is at most one byte"};
  }
  const auto places = places_of_fields(table, format);
  if (places.empty()) throw DecodeError{table.name.text() + " has no columns"};
  Window window{source};
  with_line(window, [&] {
    if (!window.ensure(1)) return;
    const std::string charset_of_statements = session.exchange_charset(format.charset);
    session.note_rows(table);
    RowReader rows{table, places, session};
    session.exchange_charset(charset_of_statements);

    if (window.starts_with(kByteOrderMark)) {
      window.pass(kByteOrderMark.size());
      session.doubt_text(
          fmt::format("the rows of {} start with a byte order mark, which may be part of a value", table.name.text()));
    }
    bool is_first_row = true;
    LineScanner scanner{format, table, places};
    for (uint32_t left = format.header_lines; left > 0 && window.pass_until(format.line_end, nullptr); --left) {
      window.pass(format.line_end.size());
    }
    while (window.ensure(1)) {
      size_t size = 0;
      while ((size = scanner.scan(window.view())) == 0) {
        if (window.view().size() > kMaxRowBytes) throw RowTooLarge{"a row is longer than 2 GiB"};
        if (!window.extend(kMaxRowBytes + 1)) throw DecodeError{"the file ends inside a row, so it is incomplete"};
      }
      if (std::exchange(is_first_row, false) && format.line_end == "\n" &&
          window.view().substr(0, size).ends_with("\r\n"))
        session.doubt_text(
            fmt::format("the rows of {} end in CRLF, and the CR was taken for part of a value", table.name.text()));
      handler.row(table, rows.convert(scanner.literals()));
      window.pass(size);
    }
  });
}

}  // namespace tailrace::dump
