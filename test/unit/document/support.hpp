#pragma once

#include <bit>
#include <optional>
#include <string>
#include <vector>

#include "lib/config/rule.hpp"
#include "protocol/row.hpp"
#include "test/catch.hpp"

namespace tailrace::test {

using namespace std::string_literals;

// A row that owns its values, with nothing for NULL.
using Values = std::vector<std::optional<std::string>>;

inline std::vector<Cell> cells(const Values& values) {
  std::vector<Cell> row;
  row.reserve(values.size());
  for (const auto& value : values) row.push_back(value ? Cell::of(*value) : Cell::null());
  return row;
}

inline Column column(Type type, uint32_t length = 0, uint8_t scale = 0) {
  return {.name = "c", .type = type, .length = length, .scale = scale};
}

inline Column named(std::string name, Column column) {
  column.name = std::move(name);
  return column;
}

inline Column array_of(Type type) { return {.name = "c", .type = type, .array = true}; }

// shop.t, whose primary key is its first column.
inline Table table_of(std::vector<Column> columns) {
  columns.front().nullable = false;
  Key key{"PRIMARY", Key::Kind::primary, {{columns.front().name}}};
  return {{"shop", "t"}, std::move(columns), {std::move(key)}};
}

// A rule on line 10, with each of its keys on a line of its own.
inline Rule plain_rule() {
  Rule rule;
  rule.origin = {"tailrace.toml",
                 10,
                 {{"columns", 11},
                  {"exclude", 12},
                  {"fields", 13},
                  {"where", 14},
                  {"id", 15},
                  {"routing", 16},
                  {"join", 17},
                  {"mapping", 18}}};
  return rule;
}

template <typename Word>
std::string little_endian(Word word) {
  std::string bytes;
  for (size_t at = 0; at < sizeof(Word); ++at) bytes += static_cast<char>(word >> 8 * at);
  return bytes;
}

inline std::string floats(const std::vector<float>& values) {
  std::string bytes;
  for (const float value : values) bytes += little_endian(std::bit_cast<uint32_t>(value));
  return bytes;
}

}  // namespace tailrace::test
