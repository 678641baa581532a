#pragma once

#include <fstream>
#include <sstream>
#include <string>

#include "protocol/sql/create_table.hpp"
#include "test/catch.hpp"

template <>
struct Catch::StringMaker<tailrace::Table> {
  static std::string convert(const tailrace::Table& table) { return tailrace::sql::render_create_table(table); }
};

inline std::string read_fixture(const std::string& name) {
  const std::ifstream file{TAILRACE_SOURCE_DIR "/test/data/" + name, std::ios::binary};
  REQUIRE(file.is_open());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}
