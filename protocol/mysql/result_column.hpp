#pragma once

#include <cstdint>
#include <string>

#include "protocol/schema.hpp"

namespace tailrace::mysql {

// A column of a query's result, as the server describes it.
struct ResultColumn {
  static constexpr uint16_t kNotNull = 0x01;
  static constexpr uint16_t kUnsigned = 0x20;
  static constexpr uint16_t kEnum = 0x100;
  static constexpr uint16_t kSet = 0x800;
  static constexpr uint16_t kBinaryCollation = 63;

  std::string name;
  uint8_t type = 0;  // A MYSQL_TYPE_* code.
  uint16_t flags = 0;
  uint16_t collation = 0;
  uint32_t length = 0;  // The widest value, in bytes.
  uint8_t decimals = 0;

  // A result does not give labels, a character set or an SRID, so those stay empty.
  Column as_column() const;
};

}  // namespace tailrace::mysql
