#include "protocol/binlog/table_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "protocol/binlog/packed.hpp"
#include "protocol/byte_reader.hpp"
#include "protocol/charset.hpp"

namespace tailrace::binlog {
namespace {

using enum FieldType;
using Columns = std::vector<LoggedColumn*>;

constexpr size_t kMostColumns = 4096;
constexpr const char* kMetadata = "a column's metadata";

uint8_t read_between(uint8_t least, uint8_t most, ByteReader& in) {
  const uint8_t value = in.u8(kMetadata);
  if (value < least || value > most) {
    throw DecodeError(fmt::format("{} holds {} in place of {} to {}", kMetadata, value, least, most));
  }
  return value;
}

LoggedColumn sized_string(FieldType field, uint32_t most_bytes) {
  return {.field = field, .length_width = static_cast<uint8_t>(most_bytes > 255 ? 2 : 1), .length = most_bytes};
}

LoggedColumn fractional(FieldType field, int whole_width, ByteReader& in) {
  const uint8_t scale = read_between(0, 6, in);
  return {.field = field, .width = static_cast<uint8_t>(whole_width + (scale + 1) / 2), .scale = scale};
}

// CHAR, ENUM and SET share one code. The first byte tells which it is, and hides two more bits of a CHAR's length.
LoggedColumn read_fixed_string(ByteReader& in) {
  constexpr unsigned kLengthBits = 0x30;
  const uint8_t first = in.u8(kMetadata);
  const auto field = static_cast<FieldType>(first | kLengthBits);
  if (field == enumeration || field == set) return {.field = field, .width = read_between(1, 8, in)};
  return sized_string(fixed_string, (~first & kLengthBits) << 4 | in.u8(kMetadata));
}

LoggedColumn read_decimal(ByteReader& in) {
  const uint8_t precision = read_between(1, 65, in);
  const uint8_t scale = read_between(0, precision, in);
  const auto width = static_cast<uint8_t>(decimal_size(precision, scale));
  return {.field = decimal, .width = width, .length = precision, .scale = scale};
}

LoggedColumn read_bit(ByteReader& in) {
  const uint32_t spare_bits = read_between(0, 7, in);
  const uint32_t bits = spare_bits + 8 * read_between(spare_bits == 0 ? 1 : 0, 8, in);
  return {.field = bit, .width = static_cast<uint8_t>((bits + 7) / 8), .length = bits};
}

LoggedColumn read_column(FieldType field, ByteReader& in) {
  switch (field) {
    case tiny:
    case year: return {.field = field, .width = 1};
    case small: return {.field = field, .width = 2};
    case medium:
    case date:
    case old_time: return {.field = field, .width = 3};
    case integer:
    case old_timestamp: return {.field = field, .width = 4};
    case big:
    case old_datetime: return {.field = field, .width = 8};
    case float32: return {.field = field, .width = read_between(4, 4, in)};
    case float64: return {.field = field, .width = read_between(8, 8, in)};
    case time: return fractional(field, 3, in);
    case timestamp: return fractional(field, 4, in);
    case datetime: return fractional(field, 5, in);
    case decimal: return read_decimal(in);
    case bit: return read_bit(in);
    case varchar:
    case compressed_varchar: return sized_string(field, in.u16(kMetadata));
    case enumeration:
    case set:
    case fixed_string: return read_fixed_string(in);
    case blob:
    case compressed_blob:
    case json:
    case geometry:
    case vector: return {.field = field, .length_width = read_between(1, 4, in)};
  }
  throw DecodeError(fmt::format("column type {} is not known", static_cast<int>(field)));
}

// Each optional field covers only the columns of certain types, and numbers those columns from zero.
Columns of_types(LoggedTable& table, std::initializer_list<FieldType> fields) {
  Columns chosen;
  for (LoggedColumn& column : table.columns) {
    if (std::ranges::find(fields, column.field) != fields.end()) chosen.push_back(&column);
  }
  return chosen;
}

void read_signedness(ByteReader in, const Columns& columns) {
  const std::string_view bits = in.bytes((columns.size() + 7) / 8, "the signedness");
  for (size_t i = 0; i < columns.size(); ++i) columns[i]->is_unsigned = (bits[i / 8] & 0x80 >> i % 8) != 0;
}

std::string_view read_charset(ByteReader& in) {
  return charset_of_collation(static_cast<unsigned>(in.packed_uint("a collation")));
}

void read_each_charset(ByteReader in, const Columns& columns) {
  for (LoggedColumn* column : columns) column->charset = read_charset(in);
}

size_t read_index(ByteReader& in, size_t count) {
  const uint64_t index = in.packed_uint("a column's number");
  if (index >= count) throw DecodeError(fmt::format("the metadata speaks of column {} among {}", index, count));
  return index;
}

void read_default_charset(ByteReader in, const Columns& columns) {
  const std::string_view usual = read_charset(in);
  for (LoggedColumn* column : columns) column->charset = usual;
  while (!in.empty()) {
    LoggedColumn* exception = columns[read_index(in, columns.size())];
    exception->charset = read_charset(in);
  }
}

void read_labels(ByteReader in, const Columns& columns) {
  for (LoggedColumn* column : columns) {
    for (uint64_t count = in.packed_uint("a label count"); count > 0; --count) {
      column->labels.push_back(in.packed_bytes("a label"));
    }
  }
}

void read_optional_fields(ByteReader in, bool mariadb, LoggedTable& table) {
  enum Field : uint8_t {
    kSignedness = 1,
    kDefaultCharset,
    kEachCharset,
    kNames,
    kSetLabels,
    kEnumLabels,
    kGeometryKinds,
    kKey,
    kKeyWithPrefixes,
    kDefaultLabelCharset,
    kEachLabelCharset,
    kVectorDimensions = 13,
    kFieldCount,
  };
  // They come in any order.
  std::array<std::optional<ByteReader>, kFieldCount> fields;
  while (!in.empty()) {
    const uint8_t id = in.u8("an optional field");
    const std::string_view value = in.packed_bytes("an optional field");
    if (id < fields.size()) fields[id].emplace(value);
  }

  const Columns numbers = of_types(table, {tiny, small, medium, integer, big, decimal, float32, float64, year});
  const Columns strings =
      of_types(table, {fixed_string, varchar, blob, compressed_varchar, compressed_blob, mariadb ? geometry : vector});
  const Columns labelled = of_types(table, {enumeration, set});
  if (auto& field = fields[kSignedness]) read_signedness(*field, numbers);
  if (auto& field = fields[kDefaultCharset]) read_default_charset(*field, strings);
  if (auto& field = fields[kEachCharset]) read_each_charset(*field, strings);
  if (auto& field = fields[kDefaultLabelCharset]) read_default_charset(*field, labelled);
  if (auto& field = fields[kEachLabelCharset]) read_each_charset(*field, labelled);
  if (auto& field = fields[kSetLabels]) read_labels(*field, of_types(table, {set}));
  if (auto& field = fields[kEnumLabels]) read_labels(*field, of_types(table, {enumeration}));
  if (auto& field = fields[kNames]) {
    for (LoggedColumn& column : table.columns) column.name = field->packed_bytes("a column's name");
  }
  if (auto& field = fields[kGeometryKinds]) {
    for (LoggedColumn* column : of_types(table, {geometry})) column->geometry_kind = field->u8("a geometry type");
  }
  if (auto& field = fields[kVectorDimensions]) {
    for (LoggedColumn* column : of_types(table, {vector})) {
      column->length = static_cast<uint32_t>(field->packed_uint("a vector's dimensions"));
    }
  }
}

}  // namespace

LoggedTable parse_definition(const TableMap& map) {
  ByteReader in(map.definition);
  const std::string_view types = in.packed_bytes("the column types");
  if (types.empty() || types.size() > kMostColumns) {
    throw DecodeError(fmt::format("the table map has {} columns, not 1 to {}", types.size(), kMostColumns));
  }
  ByteReader metadata(in.packed_bytes("the columns' metadata"));
  const std::string_view nullable = in.bytes((types.size() + 7) / 8, "the columns' nullability");
  LoggedTable table;
  for (size_t i = 0; i < types.size(); ++i) {
    table.columns.push_back(read_column(static_cast<FieldType>(types[i]), metadata));
    table.columns.back().nullable = has_bit(nullable, i);
  }
  read_optional_fields(in, map.mariadb, table);
  return table;
}

}  // namespace tailrace::binlog
