#include "test/hunt/dialect.hpp"

#include <utility>

namespace tailrace::test::hunt {

Names text_values(Repertoire repertoire) {
  using enum Repertoire;
  static const std::vector<std::pair<const char*, Repertoire>> texts{
      {"''", ascii},      {"' '", ascii},    {"'a'", ascii},    {"'A'", ascii},   {"'á'", latin1},  {"'a '", ascii},
      {"'a\t'", ascii},   {"'Ä'", latin1},   {"'ae'", ascii},   {"'b'", ascii},   {"'B'", ascii},   {"'ss'", ascii},
      {"'ß'", latin1},    {"'s'", ascii},    {"'SS'", ascii},   {"'ж'", bmp},     {"'Ж'", bmp},     {"'😀'", unicode},
      {"'😁'", unicode},   {"'1'", ascii},    {"'01'", ascii},   {"'1.0'", ascii}, {"'x:y'", ascii}, {"'X:Y'", ascii},
      {"'x%3Ay'", ascii}, {"'o''k'", ascii}, {"'NULL'", ascii}, {"'null'", ascii}};
  Names values;
  for (const auto& [text, needs] : texts) {
    if (needs <= repertoire) values.emplace_back(text);
  }
  return values;
}

}  // namespace tailrace::test::hunt
