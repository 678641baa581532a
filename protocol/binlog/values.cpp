#include "protocol/binlog/values.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "protocol/binlog/binary_json.hpp"
#include "protocol/binlog/fit.hpp"
#include "protocol/binlog/inflate.hpp"
#include "protocol/binlog/packed.hpp"
#include "protocol/charset.hpp"
#include "protocol/json/write.hpp"

namespace tailrace::binlog {
namespace {

using Spelling = ValueReader::Spelling;
using Address = std::array<uint8_t, 16>;

Spelling appended_if(bool written) { return written ? Spelling::appended : Spelling::unknown; }

template <typename Real>
char* write_real(Real number, char* to) {
  return std::isfinite(number) ? std::to_chars(to, to + kLongestNumber, number).ptr : nullptr;
}

int64_t sign_extended(uint64_t bits, size_t width) {
  const size_t unused = 64 - 8 * width;
  return static_cast<int64_t>(bits << unused) >> unused;
}

// From the decimal digits hhmmss.
char* write_decimal_clock(uint64_t digits, char* to) {
  return write_clock(digits / 10000 % 1000, digits / 100 % 100, digits % 100, to);
}

// Returns the magnitude.
uint64_t write_sign(int64_t number, char*& to) {
  if (number >= 0) return number;
  *to++ = '-';
  return -static_cast<uint64_t>(number);
}

void append_number(unsigned number, int base, Buffer& out) {
  char* to = out.reserve(kLongestNumber);
  out.commit(std::to_chars(to, to + kLongestNumber, number, base).ptr);
}

void append_inet4(const Address& bytes, size_t first, Buffer& out) {
  for (size_t i = first; i < first + 4; ++i) {
    if (i > first) out.push_back('.');
    append_number(bytes[i], 10, out);
  }
}

// Unlike inet_ntop, MariaDB writes "::" even for a single group of zeros.
void append_inet6(const Address& bytes, Buffer& out) {
  constexpr size_t kGroups = 8;
  const auto group = [&bytes](size_t i) -> unsigned { return bytes[2 * i] << 8 | bytes[2 * i + 1]; };
  size_t gap = kGroups;
  size_t gap_size = 0;
  for (size_t i = 0, zeros = 0; i < kGroups; ++i) {
    zeros = group(i) == 0 ? zeros + 1 : 0;
    if (zeros > gap_size) {
      gap = i + 1 - zeros;
      gap_size = zeros;
    }
  }
  if (gap == 0 && (gap_size == 6 || (gap_size == 5 && group(5) == 0xffff))) {
    out.append(gap_size == 6 ? "::" : "::ffff:");
    return append_inet4(bytes, 12, out);
  }
  for (size_t i = 0; i < kGroups; ++i) {
    if (i == gap) out.append("::");
    if (i >= gap && i < gap + gap_size) continue;
    if (i > 0 && i != gap + gap_size) out.push_back(':');
    append_number(group(i), 16, out);
  }
}

// The server drops trailing zero bytes from these, as from any BINARY.
Spelling spell_address(Type type, std::string_view stored, Buffer& out) {
  Address bytes{};
  if (stored.size() > bytes.size()) return Spelling::unknown;
  std::ranges::copy(stored, bytes.begin());
  if (type == Type::uuid) json::append_uuid({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, out);
  if (type == Type::inet4) append_inet4(bytes, 0, out);
  if (type == Type::inet6) append_inet6(bytes, out);
  return Spelling::appended;
}

// The map's labels are exact. In the server's catalog, a question mark may stand for a character such as an emoji.
std::vector<std::optional<std::string>> certain_labels(const LoggedColumn& logged, const Column& column) {
  const std::vector<std::string> exact = column_from(logged).labels;
  if (!exact.empty()) return {exact.begin(), exact.end()};
  const bool may_hold_emoji = column.charset == "utf8mb4" || column.charset == "gb18030" ||
                              column.charset.starts_with("utf16") || column.charset == "utf32";
  std::vector<std::optional<std::string>> labels(column.labels.begin(), column.labels.end());
  for (size_t i = 0; i < labels.size(); ++i) {
    if (may_hold_emoji && column.labels[i].find('?') != std::string::npos) labels[i].reset();
  }
  return labels;
}

bool holds_numbers(FieldType field) {
  using enum FieldType;
  constexpr std::array kNumbers{tiny,    small, medium,   integer,   big,  year,          decimal,  float32,
                                float64, date,  datetime, timestamp, time, old_timestamp, old_time, old_datetime};
  return std::ranges::count(kNumbers, field) > 0;
}

const Charset* charset_of(const LoggedColumn& logged, const Column& column) {
  if (column.type == Type::json) return Charset::find("utf8mb4");
  return Charset::find(logged.charset.empty() ? std::string_view(column.charset) : logged.charset);
}

}  // namespace

ValueReader::ValueReader(const LoggedColumn& logged, const Column& column)
    : field_(logged.field),
      type_(column.type),
      width_(logged.width),
      length_width_(logged.length_width),
      scale_(logged.scale),
      is_number_(holds_numbers(logged.field)),
      is_unsigned_(column.is_unsigned),
      length_(logged.length),
      charset_(charset_of(logged, column)),
      is_utf8_(charset_ != nullptr && charset_->is_utf8()),
      labels_(certain_labels(logged, column)) {}

Spelling ValueReader::spell(std::string_view stored, Buffer& out) const {
  switch (field_) {
    case FieldType::varchar:
    case FieldType::fixed_string:
    case FieldType::blob: return spell_string(stored, out);
    case FieldType::compressed_varchar:
    case FieldType::compressed_blob: return spell_compressed(stored, out);
    case FieldType::bit:
    case FieldType::geometry:
    case FieldType::vector: return Spelling::as_stored;
    case FieldType::json: return appended_if(append_binary_json(stored, out));
    case FieldType::enumeration:
      return appended_if(append_label(ByteReader(stored).little_endian(width_, "an ENUM"), out));
    case FieldType::set: return appended_if(append_labels(ByteReader(stored).little_endian(width_, "a SET"), out));
    default: return Spelling::unknown;
  }
}

char* ValueReader::write_number(std::string_view stored, char* to) const {
  ByteReader in(stored);
  const size_t fraction_width = (scale_ + 1) / 2;
  switch (field_) {
    case FieldType::tiny: return write_integer(in.u8("an integer"), 1, to);
    case FieldType::small: return write_integer(in.u16("an integer"), 2, to);
    case FieldType::medium: return write_integer(in.u24("an integer"), 3, to);
    case FieldType::integer: return write_integer(in.u32("an integer"), 4, to);
    case FieldType::big: return write_integer(in.u64("an integer"), 8, to);
    case FieldType::year: {
      const unsigned since_1900 = in.u8("a YEAR");
      return write_digits(since_1900 == 0 ? 0 : 1900 + since_1900, 4, to);
    }
    case FieldType::decimal: return write_decimal(stored, length_, scale_, to);
    case FieldType::float32: return write_real(std::bit_cast<float>(in.u32("a FLOAT")), to);
    case FieldType::float64: return write_real(std::bit_cast<double>(in.u64("a DOUBLE")), to);
    case FieldType::date: {
      const uint32_t bits = in.u24("a DATE");
      return write_date(bits >> 9, bits >> 5 & 15, bits & 31, to);
    }
    case FieldType::datetime:
      to = write_packed_datetime(in.big_endian(5, "a DATETIME"), to);
      return write_fraction(in.big_endian(fraction_width, "a DATETIME"), to);
    case FieldType::timestamp: {
      const auto seconds = static_cast<uint32_t>(in.big_endian(4, "a TIMESTAMP"));
      const uint64_t fraction = in.big_endian(fraction_width, "a TIMESTAMP");
      return write_fraction(fraction, write_timestamp(seconds, fraction != 0, to));
    }
    case FieldType::time: {
      // A TIME is one number that includes the fraction, and zero is stored as the middle of its range.
      const int64_t zero = int64_t{1} << (8 * width_ - 1);
      const uint64_t bits = write_sign(static_cast<int64_t>(in.big_endian(width_, "a TIME")) - zero, to);
      const uint64_t whole = bits >> 8 * fraction_width;
      return write_fraction(bits - (whole << 8 * fraction_width), write_packed_clock(whole, to));
    }
    case FieldType::old_timestamp: return write_timestamp(in.u32("a TIMESTAMP"), false, to);
    case FieldType::old_time: {
      const uint64_t digits = write_sign(sign_extended(in.u24("a TIME"), width_), to);
      return write_decimal_clock(digits, to);
    }
    case FieldType::old_datetime: {
      const uint64_t digits = in.u64("a DATETIME");
      const uint64_t date = digits / 1'000'000;
      to = write_date(date / 10000 % 10000, date / 100 % 100, date % 100, to);
      *to++ = ' ';
      return write_decimal_clock(digits % 1'000'000, to);
    }
    default: return nullptr;
  }
}

char* ValueReader::write_integer(uint64_t bits, size_t width, char* to) const {
  const uint64_t magnitude = is_unsigned_ ? bits : write_sign(sign_extended(bits, width), to);
  return write_whole(magnitude, to);
}

// A fraction is stored with an even number of digits.
char* ValueReader::write_fraction(uint64_t fraction, char* to) const {
  if (scale_ == 0) return to;
  *to++ = '.';
  return write_digits(static_cast<uint32_t>(scale_ % 2 == 0 ? fraction : fraction / 10), scale_, to);
}

Spelling ValueReader::spell_string(std::string_view bytes, Buffer& out) const {
  switch (type_) {
    case Type::text:
    case Type::json:
      if (is_utf8_) return json::is_utf8(bytes) ? Spelling::as_stored : Spelling::unknown;
      return appended_if(charset_ != nullptr && charset_->to_utf8(bytes, out));
    case Type::uuid:
    case Type::inet4:
    case Type::inet6: return spell_address(type_, bytes, out);
    default:
      if (field_ != FieldType::fixed_string || bytes.size() >= length_) return Spelling::as_stored;
      out.append(bytes);
      out.commit(std::fill_n(out.reserve(length_), length_ - bytes.size(), '\0'));
      return Spelling::appended;
  }
}

// An empty value has no header. A value that did not shrink has a zero as its header, and is not compressed.
[[gnu::noinline]] Spelling ValueReader::spell_compressed(std::string_view stored, Buffer& out) const {
  Buffer inflated;
  std::string_view bytes = stored.substr(stored.empty() ? 0 : 1);
  if (!stored.empty() && stored.front() != 0) {
    inflate_mariadb(stored, inflated);
    bytes = inflated.view();
  }
  const Spelling spelling = spell_string(bytes, out);
  if (spelling == Spelling::as_stored) out.append(bytes);
  return appended_if(spelling != Spelling::unknown);
}

// Labels count from 1. Zero is the empty string that stands for an invalid value.
bool ValueReader::append_label(uint64_t number, Buffer& out) const {
  if (number == 0) return true;
  if (number > labels_.size()) return false;
  const std::optional<std::string>& label = labels_[number - 1];
  if (label) out.append(*label);
  return label.has_value();
}

bool ValueReader::append_labels(uint64_t bits, Buffer& out) const {
  const size_t start = out.size();
  for (; bits != 0; bits &= bits - 1) {
    if (out.size() > start) out.push_back(',');
    if (!append_label(std::countr_zero(bits) + 1, out)) return false;
  }
  return true;
}

}  // namespace tailrace::binlog
