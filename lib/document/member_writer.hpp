#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/document/value.hpp"

namespace tailrace {

// Names the member of a family that a row belongs in.
class MemberWriter {
 public:
  // The rule must have a family. Throws SetupError if a placeholder does not fit the table.
  MemberWriter(const Rule& rule, const Table& table, const std::string& timezone);

  const std::vector<size_t>& places() const { return places_; }
  // Throws BadValue if the row gives no name that a member may have.
  void write(Row row, Buffer& out) const;

 private:
  struct Part : IndexPattern::Part {
    size_t place = 0;
    std::optional<ValueWriter> writer;  // Unless the part is text.
  };

  static std::string text_of(const Part& part, const ValueWriter& writer, const Cell& cell);

  std::string alias_;
  std::vector<Part> parts_;
  std::vector<size_t> places_;
};

}  // namespace tailrace
