#pragma once

#include <cstdint>
#include <string>

namespace tailrace::sql {

// The bits of sql_mode that change how a statement is parsed. They are the same in MySQL's and MariaDB's QUERY events.
namespace mode {
inline constexpr uint64_t kRealAsFloat = 1U << 0;
inline constexpr uint64_t kAnsiQuotes = 1U << 2;
inline constexpr uint64_t kOracle = 1U << 9;
inline constexpr uint64_t kMaxDb = 1U << 12;
inline constexpr uint64_t kNoBackslashEscapes = 1U << 20;
}  // namespace mode

// The session that a statement ran in.
struct Context {
  std::string database;          // The default, for names that give none.
  std::string database_charset;  // That database's default; empty if unknown.
  bool mariadb = false;
  uint64_t sql_mode = 0;
  // If it is off, a TIMESTAMP column is NOT NULL unless it says NULL.
  bool explicit_defaults_for_timestamp = true;
  uint32_t server_version = 0;  // Such as 80402; 0 stands for the newest.
};

}  // namespace tailrace::sql
