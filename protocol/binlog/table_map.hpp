// The columns as a TABLE_MAP describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/binlog/events.hpp"
#include "protocol/schema.hpp"

namespace tailrace::binlog {

// The server's codes for how a column is stored.
enum class FieldType : uint8_t {
  tiny = 1,
  small = 2,
  integer = 3,
  float32 = 4,
  float64 = 5,
  old_timestamp = 7,
  big = 8,
  medium = 9,
  date = 10,
  old_time = 11,
  old_datetime = 12,
  year = 13,
  varchar = 15,
  bit = 16,
  timestamp = 17,
  datetime = 18,
  time = 19,
  compressed_blob = 140,
  compressed_varchar = 141,
  vector = 242,
  json = 245,
  decimal = 246,
  enumeration = 247,
  set = 248,
  blob = 252,
  fixed_string = 254,
  geometry = 255,
};

struct LoggedColumn {
  FieldType field = FieldType::tiny;
  uint8_t width = 0;         // The bytes of each value, or zero if they vary.
  uint8_t length_width = 0;  // If they vary, the bytes of the length that precedes each value.
  uint32_t length = 0;       // The most bytes of a CHAR or VARCHAR; bits; DECIMAL digits; VECTOR dimensions.
  uint8_t scale = 0;
  bool nullable = false;

  // Whether the members below are filled depends on binlog_row_metadata.
  std::optional<bool> is_unsigned;
  std::string_view charset;  // Also empty if the collation is not known.
  uint8_t geometry_kind = 0;
  std::string_view name;
  std::vector<std::string_view> labels;  // In the column's character set.
};

struct LoggedTable {
  std::vector<LoggedColumn> columns;
  bool has_names() const { return !columns.front().name.empty(); }
};

// The bitmap starts with the low bit of its first byte.
inline bool has_bit(std::string_view bitmap, size_t index) { return (bitmap[index / 8] >> index % 8 & 1) != 0; }

// The views point into the map. There is at least one column. Throws DecodeError.
LoggedTable parse_definition(const TableMap& map);

}  // namespace tailrace::binlog
