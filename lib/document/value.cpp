#include "lib/document/value.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "lib/base/errors.hpp"
#include "lib/document/array.hpp"
#include "lib/document/bad_value.hpp"
#include "lib/document/calendar.hpp"
#include "lib/document/geojson.hpp"
#include "lib/document/number.hpp"
#include "protocol/json/write.hpp"

namespace tailrace {
namespace {

template <typename Write>
bool quoted(Buffer& out, Write write) {
  out.push_back('"');
  write();
  out.push_back('"');
  return true;
}

[[gnu::flatten]] bool write_integer(const ValueFormat& format, std::string_view text, Buffer& out) {
  const auto number = Decimal::parse(text);
  if (!number || !number->fraction.empty()) format.refuse("is not a whole number");
  number->write(0, out);
  return true;
}

bool write_decimal(const ValueFormat& format, std::string_view text, Buffer& out) {
  const auto number = Decimal::parse(text);
  if (number) {
    number->write(format.column.scale, out);
  } else if (text != "NaN" && text != "Infinity" && text != "-Infinity") {
    format.refuse("is not a number");
  }
  return number.has_value();
}

uint64_t bits_of(const ValueFormat& format, std::string_view bytes) {
  const auto bits = parse_bits(bytes);
  if (!bits) format.refuse("has more than 64 bits");
  return *bits;
}

bool write_bits(const ValueFormat& format, std::string_view bytes, Buffer& out) {
  append_number(bits_of(format, bytes), out);
  return true;
}

template <typename Float>
bool write_float(const ValueFormat& format, std::string_view text, Buffer& out) {
  const auto value = parse_number<Float>(text);
  if (!value) format.refuse("is not a number in the range of its type");
  if (!std::isfinite(*value)) return false;
  append_number(*value, out);
  return true;
}

bool write_utc(const Moment& moment, size_t scale, Buffer& out) {
  out.push_back('"');
  moment.write('T', scale, out);
  out.append("Z\"");
  return true;
}

[[gnu::flatten]] bool write_moment(const ValueFormat& format, std::string_view text, Buffer& out) {
  const auto moment = Moment::parse(text);
  if (!moment && beyond_calendar(text) == 0) format.refuse("is not a date");
  if (!moment || !moment->exists()) return false;
  if (format.column.type == Type::date) return quoted(out, [&] { moment->write_date(out); });
  return write_utc(moment->converted(format.zone, cctz::utc_time_zone()), format.column.scale, out);
}

bool write_duration(const ValueFormat& format, std::string_view text, Buffer& out) {
  const auto time = parse_time(text);
  if (!time) format.refuse("is not a time");
  return quoted(out, [&] { write_time(*time, format.column.scale, out); });
}

bool write_text(const ValueFormat& format, std::string_view text, Buffer& out) {
  if (!json::is_utf8(text)) format.refuse("is not valid UTF-8");
  json::append_string(text, out);
  return true;
}

bool write_list(const ValueFormat& format, std::string_view text, Buffer& out) {
  out.push_back('[');
  const bool has_items = !text.empty();
  while (has_items) {
    const std::string_view item = text.substr(0, text.find(format.separator));
    write_text(format, item, out);
    if (item.size() == text.size()) break;
    text.remove_prefix(item.size() + format.separator.size());
    out.push_back(',');
  }
  out.push_back(']');
  return true;
}

bool write_base64(const ValueFormat&, std::string_view bytes, Buffer& out) {
  return quoted(out, [&] { json::append_base64(bytes, out); });
}

bool write_hex(const ValueFormat&, std::string_view bytes, Buffer& out) {
  return quoted(out, [&] { json::append_hex(bytes, out); });
}

bool write_uuid(const ValueFormat& format, std::string_view bytes, Buffer& out) {
  if (bytes.size() != 16) format.refuse("is not the 16 bytes of a UUID");
  return quoted(out, [&] { json::append_uuid(bytes, out); });
}

bool write_json(const ValueFormat& format, std::string_view text, Buffer& out) {
  static_assert(json::kMaxDepth == 500);
  if (!json::append_minified(text, out)) format.refuse("is not JSON in UTF-8 that nests at most 500 deep");
  return true;
}

bool write_geometry(const ValueFormat& format, std::string_view bytes, Buffer& out) {
  // A NOT NULL column that was added to existing rows holds no bytes at all.
  if (bytes.empty()) return false;
  static_assert(kMaxGeometryDepth == 32);
  if (!append_geojson(bytes, out)) format.refuse("is not a geometry of finite x and y that nests at most 32 deep");
  return true;
}

bool write_vector(const ValueFormat& format, std::string_view bytes, Buffer& out) {
  if (bytes.size() % sizeof(float) != 0) format.refuse("is not a whole number of floats");
  if (bytes.empty()) return false;
  const size_t start = out.size();
  for (size_t at = 0; at < bytes.size(); at += sizeof(float)) {
    uint32_t bits = 0;
    for (size_t byte = sizeof(float); byte-- > 0;) bits = bits << 8 | static_cast<uint8_t>(bytes[at + byte]);
    const auto value = std::bit_cast<float>(bits);
    if (!std::isfinite(value)) {
      out.truncate(start);
      return false;
    }
    out.push_back(at == 0 ? '[' : ',');
    append_number(value, out);
  }
  out.push_back(']');
  return true;
}

bool is_true(const ValueFormat& format, std::string_view text) {
  if (format.column.type == Type::bit) return bits_of(format, text) != 0;
  if (const auto number = Decimal::parse(text)) return !number->is_zero();
  const auto is_text = [&](std::string_view word) { return equal_ignoring_case(text, word); };
  if (std::ranges::any_of(std::array{"t", "true", "y", "yes", "on"}, is_text)) return true;
  if (std::ranges::any_of(std::array{"f", "false", "n", "no", "off"}, is_text)) return false;
  format.refuse("is not a number, true, false, yes, no, on or off");
}

bool write_boolean(const ValueFormat& format, std::string_view text, Buffer& out) {
  if (text.empty()) return false;
  out.append(is_true(format, text) ? "true" : "false");
  return true;
}

// Writes a value's natural JSON form, such as a number, inside a string.
bool write_as_string(const ValueFormat& format, std::string_view text, Buffer& out) {
  thread_local Buffer natural;
  natural.clear();
  if (!natural_writer(format.column.type)(format, text, natural)) return false;
  json::append_string(natural.view(), out);
  return true;
}

template <int64_t PerSecond, size_t Scale>
bool write_epoch(const ValueFormat& format, std::string_view text, Buffer& out) {
  constexpr cctz::civil_second kEpoch{1970};
  constexpr int64_t kFirst = (cctz::civil_second{1} - kEpoch) * PerSecond;
  constexpr int64_t kEnd = (cctz::civil_second{10'000} - kEpoch) * PerSecond;
  if (!Decimal::parse(text)) format.refuse("is not a number");
  const auto ticks = parse_number<int64_t>(text);
  if (!ticks || *ticks < kFirst || *ticks >= kEnd) return false;
  const int64_t since_first = *ticks - kFirst;
  const auto microsecond = static_cast<int>(since_first % PerSecond * (1'000'000 / PerSecond));
  return write_utc(Moment::of(cctz::civil_second{1} + since_first / PerSecond, microsecond), Scale, out);
}

WriteValue string_writer(Type type) {
  switch (type) {
    case Type::text:
    case Type::binary:
    case Type::enumeration:
    case Type::set:
    case Type::uuid:
    case Type::inet4:
    case Type::inet6: return write_text;
    case Type::date:
    case Type::datetime:
    case Type::timestamp:
    case Type::time: return natural_writer(type);
    default: return write_as_string;
  }
}

// Null if the conversion does not apply.
WriteValue writer_for(Type type, FieldType conversion) {
  const auto only_for = [type](std::initializer_list<Type> types, WriteValue writer) {
    return std::ranges::count(types, type) > 0 ? writer : nullptr;
  };
  using enum Type;
  switch (conversion) {
    case FieldType::natural: return natural_writer(type);
    case FieldType::list: return only_for({text, enumeration, set}, write_list);
    case FieldType::boolean: return only_for({integer, bit, decimal, boolean, text, enumeration}, write_boolean);
    case FieldType::json:
    case FieldType::object: return only_for({json, text, binary}, write_json);
    case FieldType::string: return string_writer(type);
    case FieldType::uuid: return type == binary ? write_uuid : only_for({text, uuid}, write_text);
    case FieldType::hex: return only_for({binary, text}, write_hex);
    case FieldType::epoch_seconds: return only_for({integer}, write_epoch<1, 0>);
    case FieldType::epoch_millis: return only_for({integer}, write_epoch<1000, 3>);
  }
  return nullptr;
}

[[gnu::flatten]] bool copy_as_it_is(const ValueFormat&, std::string_view text, Buffer& out) {
  out.append(text);
  return true;
}

bool copy_text(const ValueFormat&, std::string_view text, Buffer& out) {
  json::append_string(text, out);
  return true;
}

bool copy_decimal(const ValueFormat& format, std::string_view text, Buffer& out) {
  return text.starts_with("-0") ? write_decimal(format, text, out) : copy_as_it_is(format, text, out);
}

bool copy_utc_moment(const ValueFormat& format, std::string_view text, Buffer& out) {
  constexpr size_t kDateSize = 10;
  const auto two_digits = [&](size_t at) { return (text[at] - '0') * 10 + (text[at + 1] - '0'); };
  // These days exist in every year from 1000 on. A stored month may be 0.
  static constexpr std::array kLastDays{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  const auto month = static_cast<size_t>(two_digits(5));
  if (text[0] == '0' || month >= kLastDays.size() || two_digits(8) < 1 || two_digits(8) > kLastDays[month])
    return write_moment(format, text, out);
  char* start = out.reserve(text.size() + 3);
  *start = '"';
  out.commit(std::copy_n("Z\"", 2, std::copy_n(text.data(), text.size(), start + 1)));
  start[1 + kDateSize] = 'T';
  return true;
}

// Returns a faster writer that gives the same bytes as `general` for a vetted cell.
WriteValue shortcut_for(const ValueFormat& format, WriteValue general) {
  const Type type = format.column.type;
  if (general == write_text && (type == Type::text || type == Type::enumeration)) return copy_text;
  if ((general == write_integer && type == Type::integer) || (general == write_json && type == Type::json))
    return copy_as_it_is;
  if (general == write_decimal) return copy_decimal;
  if (general == write_moment && type != Type::date && format.zone == cctz::utc_time_zone()) return copy_utc_moment;
  return general;
}

cctz::time_zone load_zone(const std::string& name) {
  cctz::time_zone zone;
  if (!cctz::load_time_zone(name, &zone)) {
    throw SetupError{"the time zone " + name + " is not known", "use a name such as Europe/Berlin, and install tzdata"};
  }
  return zone;
}

}  // namespace

ValueFormat ValueFormat::of(const Column& column, FieldType type, const std::string& timezone) {
  return {column, type, column.type == Type::datetime ? load_zone(timezone) : cctz::utc_time_zone()};
}

void ValueFormat::refuse(const char* fault) const { throw BadValue{column.name, fault}; }

WriteValue natural_writer(Type type) {
  switch (type) {
    case Type::integer:
    case Type::year: return write_integer;
    case Type::decimal: return write_decimal;
    case Type::bit: return write_bits;
    case Type::float32: return write_float<float>;
    case Type::float64: return write_float<double>;
    case Type::date:
    case Type::datetime:
    case Type::timestamp: return write_moment;
    case Type::time: return write_duration;
    case Type::binary: return write_base64;
    case Type::set: return write_list;
    case Type::json: return write_json;
    case Type::geometry: return write_geometry;
    case Type::vector: return write_vector;
    case Type::boolean: return write_boolean;
    case Type::text:
    case Type::enumeration:
    case Type::uuid:
    case Type::inet4:
    case Type::inet6: break;
  }
  return write_text;
}

bool ValueWriter::fits(const Column& column, FieldType type) { return writer_for(column.type, type) != nullptr; }

ValueWriter::ValueWriter(ValueFormat format)
    : format_{std::move(format)},
      write_{writer_for(format_.column.type, format_.type)},
      write_vetted_{shortcut_for(format_, write_)} {}

bool ValueWriter::write_elements(std::string_view text, Buffer& out) const {
  write_array(format_, write_, text, out);
  return true;
}

}  // namespace tailrace
