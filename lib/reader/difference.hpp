#pragma once

#include "lib/reader/table_reader.hpp"

namespace tailrace {

// One field in which two documents differ. A value is JSON text, cut if it is long, and empty where there is none.
struct Difference {
  std::string field;
  std::string expected;
  std::string found;
};

// Compares by meaning, so the order of fields and the spelling of values do not count. Where the rule writes updates,
// only its own fields do.
std::vector<Difference> differences(const Document& expected, std::string_view found);

}  // namespace tailrace
