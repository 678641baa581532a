#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "lib/base/errors.hpp"

namespace tailrace::mysql {

namespace error_number {
inline constexpr uint16_t kOutOfSortMemory = 1038;
inline constexpr uint16_t kDatabaseDenied = 1044;
inline constexpr uint16_t kAccessDenied = 1045;
inline constexpr uint16_t kNoDatabase = 1049;
inline constexpr uint16_t kNoColumn = 1054;
inline constexpr uint16_t kTableDenied = 1142;
inline constexpr uint16_t kColumnDenied = 1143;
inline constexpr uint16_t kNoTable = 1146;
inline constexpr uint16_t kNoVariable = 1193;
inline constexpr uint16_t kNeedsPrivilege = 1227;
inline constexpr uint16_t kCannotReadLog = 1236;
inline constexpr uint16_t kDefinitionChanged = 1412;

inline constexpr uint16_t kSameServerId = 4052;
}  // namespace error_number

// The server refused a query or a dump, for a reason that waiting will not cure.
class ServerError : public std::runtime_error {
 public:
  ServerError(uint16_t error_code, const std::string& message) : std::runtime_error{message}, code{error_code} {}

  uint16_t code;
};

// Whether a server error is temporary, for example because the server is busy or shutting down.
bool is_transient(uint16_t error_code);

// Whether a server error comes from the values that an expression met, so that other rows may well succeed.
bool is_caused_by_values(uint16_t error_code);

// The server was silent for longer than the connection allows.
class Timeout : public Outage {
 public:
  using Outage::Outage;
};

}  // namespace tailrace::mysql
