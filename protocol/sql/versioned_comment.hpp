#pragma once

#include <algorithm>
#include <charconv>
#include <string_view>

#include "protocol/sql/context.hpp"

namespace tailrace::sql {

// If the text starts with a comment whose content the server runs, such as /*!50705, returns the size of that opening.
// Otherwise returns 0.
inline size_t versioned_opening(std::string_view text, const Context& context) {
  const bool for_mariadb = text.starts_with("/*M!");
  if (!for_mariadb && !text.starts_with("/*!")) return 0;
  const size_t mark = for_mariadb ? 4 : 3;
  std::string_view digits = text.substr(mark, 6);
  digits = digits.substr(0, digits.find_first_not_of("0123456789"));
  if (digits.size() < 5) digits = digits.substr(0, 0);
  uint32_t version = 0;
  std::from_chars(digits.begin(), digits.end(), version);

  // A server blanks out the comments that are too new for it before it logs a statement, so most that remain were run.
  if (version == 99999 || version == 999999) return 0;
  const bool runs = for_mariadb ? context.mariadb : !context.mariadb || version < 50700 || version > 99999;
  return runs ? mark + digits.size() : 0;
}

}  // namespace tailrace::sql
