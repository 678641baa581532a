// Any statement gives effects without throwing, and every table that results survives the checkpoint's round trip.
#include <cstdlib>

#include "protocol/sql/create_table.hpp"
#include "protocol/sql/statement.hpp"

namespace {

using namespace tailrace;

void check_round_trip(const Table& table) {
  if (sql::parse_create_table(sql::render_create_table(table), {}) != table) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Table before = sql::parse_create_table(
      "CREATE TABLE d.t (a INT PRIMARY KEY, b VARCHAR(9), c TEXT, e ENUM('x'), g INT AS (a), UNIQUE k (b, c(3)),"
      "FOREIGN KEY (g) REFERENCES t (a)) CHARSET latin1",
      {});
  if (size == 0) return 0;
  const sql::Context context{
      .database = "d",
      .mariadb = (data[0] & 1) != 0,
      .sql_mode = (data[0] & 2) != 0 ? sql::mode::kAnsiQuotes | sql::mode::kNoBackslashEscapes : 0,
  };
  for (const auto& effect : sql::parse_statement({reinterpret_cast<const char*>(data) + 1, size - 1}, context)) {
    if (const auto* created = std::get_if<sql::Created>(&effect); created != nullptr && created->table) {
      check_round_trip(*created->table);
    } else if (const auto* altered = std::get_if<sql::Altered>(&effect)) {
      if (const auto result = sql::apply(*altered, before)) check_round_trip(result->table);
    }
  }
  return 0;
}
