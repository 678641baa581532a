#pragma once

#include <stdexcept>
#include <string>

namespace tailrace {

// A row cannot become a document, and so becomes a dead letter. The message names the column, never its value.
class BadValue : public std::runtime_error {
 public:
  BadValue(const std::string& column, const std::string& fault)
      : std::runtime_error{"the value of column " + column + " " + fault} {}
};

}  // namespace tailrace
