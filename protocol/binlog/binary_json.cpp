#include "protocol/binlog/binary_json.hpp"

#include <bit>
#include <charconv>
#include <cmath>

#include "protocol/binlog/packed.hpp"
#include "protocol/binlog/table_map.hpp"
#include "protocol/byte_reader.hpp"
#include "protocol/json/write.hpp"

namespace tailrace::binlog {
namespace {

enum Tag : uint8_t {
  kSmallObject,
  kLargeObject,
  kSmallArray,
  kLargeArray,
  kLiteral,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kDouble,
  kString,
  kOpaque = 15,
};

constexpr int kMaxDepth = 100;

// Reads a length and then that many bytes. The length has seven bits in each byte, low ones first.
std::string_view read_counted(ByteReader& in) {
  uint64_t size = 0;
  for (int shift = 0; shift < 35; shift += 7) {
    const uint8_t byte = in.u8("a JSON length");
    size |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return in.bytes(size, "a JSON string");
  }
  throw DecodeError("a JSON length is too long");
}

// MySQL prints the shortest digits that read back the same, and uses an exponent only far from the point.
char* write_double(double value, char* to) {
  if (!std::isfinite(value)) throw DecodeError("a JSON number is not finite");
  char* const limit = to + kLongestNumber;
  char* end = std::to_chars(to, limit, value, std::chars_format::scientific).ptr;
  char* const mark = std::find(to, end, 'e');
  int exponent = 0;
  std::from_chars(mark + (mark[1] == '+' ? 2 : 1), end, exponent);
  const auto decimals = mark - std::min(std::find(to, mark, '.') + 1, mark);
  const bool whole = decimals <= exponent;
  if (exponent < -15 || (exponent >= 15 && whole)) return std::to_chars(mark + 1, limit, exponent).ptr;
  end = std::to_chars(to, limit, value, std::chars_format::fixed).ptr;
  return whole ? std::copy_n(".0", 2, end) : end;
}

char* write_opaque_decimal(ByteReader in, char* to) {
  const uint8_t precision = in.u8("a JSON decimal");
  const uint8_t scale = in.u8("a JSON decimal");
  char* end = nullptr;
  if (is_decimal_shape(precision, scale)) {
    end = write_decimal(in.bytes(decimal_size(precision, scale), "a JSON decimal"), precision, scale, to);
  }
  if (end == nullptr) throw DecodeError("a JSON decimal is damaged");
  return end;
}

// The value is a signed integer whose low 24 bits are microseconds.
char* write_opaque_time(FieldType type, ByteReader in, char* to) {
  constexpr size_t kDateSize = 10;
  uint64_t bits = in.u64("a JSON time");
  *to++ = '"';
  if (bits >> 63 != 0) {
    *to++ = '-';
    bits = -bits;
  }
  if (type == FieldType::date) {
    write_packed_datetime(bits >> 24, to);
    to += kDateSize;
  } else {
    to = type == FieldType::old_time ? write_packed_clock(bits >> 24, to) : write_packed_datetime(bits >> 24, to);
    *to++ = '.';
    to = write_digits(bits & 0xffffff, 6, to);
  }
  *to++ = '"';
  return to;
}

class Printer {
 public:
  // limit_ is more than any valid document can print. A document whose offsets overlap could grow without bound.
  Printer(size_t stored_size, Buffer& out) : out_(out), limit_(out.size() + 8 * stored_size + kLongestNumber) {}

  void value(uint8_t tag, ByteReader in, int depth) {
    switch (tag) {
      case kSmallObject: return container<uint16_t>(true, in, depth + 1);
      case kLargeObject: return container<uint32_t>(true, in, depth + 1);
      case kSmallArray: return container<uint16_t>(false, in, depth + 1);
      case kLargeArray: return container<uint32_t>(false, in, depth + 1);
      case kLiteral: return literal(in.u8("a JSON literal"));
      case kInt16: return integer(static_cast<int16_t>(in.u16("a JSON number")));
      case kUint16: return integer(in.u16("a JSON number"));
      case kInt32: return integer(static_cast<int32_t>(in.u32("a JSON number")));
      case kUint32: return integer(in.u32("a JSON number"));
      case kInt64: return integer(static_cast<int64_t>(in.u64("a JSON number")));
      case kUint64: return integer(in.u64("a JSON number"));
      case kDouble: return out_.commit(write_double(std::bit_cast<double>(in.u64("a JSON number")), room()));
      case kString: return json::append_string(read_counted(in), out_);
      case kOpaque: return opaque(in);
      default: throw DecodeError("a JSON value has an unknown type");
    }
  }

 private:
  template <typename Offset>
  static Offset read_offset(ByteReader& in) {
    if constexpr (sizeof(Offset) == 2) {
      return in.u16("a JSON offset");
    } else {
      return in.u32("a JSON offset");
    }
  }

  // A container holds a count and a size, an entry for each key and for each value, and then the data of the entries.
  template <typename Offset>
  void container(bool is_object, ByteReader in, int depth) {
    if (depth > kMaxDepth) throw DecodeError("the JSON nests too deep");
    ByteReader keys = in;
    const uint64_t count = read_offset<Offset>(keys);
    const ByteReader whole(in.bytes(read_offset<Offset>(keys), "a JSON container"));
    const auto at = [&whole](Offset offset) {
      ByteReader there = whole;
      there.skip(offset, "a JSON offset");
      return there;
    };
    ByteReader values = keys;
    if (is_object) values.skip(count * (sizeof(Offset) + 2), "the JSON keys");

    out_.push_back(is_object ? '{' : '[');
    for (uint64_t i = 0; i < count; ++i) {
      if (i > 0) out_.push_back(',');
      if (is_object) {
        ByteReader key = at(read_offset<Offset>(keys));
        json::append_string(key.bytes(keys.u16("a JSON key"), "a JSON key"), out_);
        out_.push_back(':');
      }
      const uint8_t tag = values.u8("a JSON type");
      ByteReader entry(values.bytes(sizeof(Offset), "a JSON value"));
      const bool inlined = tag >= kLiteral && tag <= (sizeof(Offset) == 2 ? kUint16 : kUint32);
      value(tag, inlined ? entry : at(read_offset<Offset>(entry)), depth);
      if (out_.size() > limit_) throw DecodeError("the JSON's offsets overlap");
    }
    out_.push_back(is_object ? '}' : ']');
  }

  void literal(uint8_t code) {
    if (code > 2) throw DecodeError("a JSON literal is not known");
    out_.append(code == 0 ? "null" : code == 1 ? "true" : "false");
  }

  template <typename Integer>
  void integer(Integer number) {
    char* to = room();
    out_.commit(std::to_chars(to, to + kLongestNumber, number).ptr);
  }

  // A value of one of SQL's types.
  void opaque(ByteReader in) {
    const FieldType type{in.u8("a JSON value's SQL type")};
    const std::string_view bytes = read_counted(in);
    switch (type) {
      case FieldType::decimal: return out_.commit(write_opaque_decimal(ByteReader(bytes), room()));
      case FieldType::date:
      case FieldType::old_time:
      case FieldType::old_datetime:
      case FieldType::old_timestamp: return out_.commit(write_opaque_time(type, ByteReader(bytes), room()));
      default: return base64(type, bytes);
    }
  }

  void base64(FieldType type, std::string_view bytes) {
    constexpr size_t kBytesInLine = 57;
    out_.append("\"base64:type");
    integer(static_cast<int>(type));
    out_.push_back(':');
    for (size_t at = 0; at < bytes.size(); at += kBytesInLine) {
      if (at > 0) out_.append("\\n");
      json::append_base64(bytes.substr(at, kBytesInLine), out_);
    }
    out_.push_back('"');
  }

  char* room() { return out_.reserve(kLongestNumber); }

  Buffer& out_;
  size_t limit_;
};

}  // namespace

[[gnu::noinline, gnu::flatten]] bool append_binary_json(std::string_view stored, Buffer& out) {
  if (stored.empty()) {
    out.append("null");  // A NOT NULL column holds no bytes after NULL was forced into it.
    return true;
  }
  const size_t start = out.size();
  bool sound = false;
  try {
    Printer(stored.size(), out).value(stored.front(), ByteReader(stored.substr(1)), 0);
    sound = json::is_utf8(out.view(start));
  } catch (const DecodeError&) {
    sound = false;
  }
  if (!sound) out.truncate(start);
  return sound;
}

}  // namespace tailrace::binlog
