#pragma once

#include <string>
#include <vector>

#include "lib/document/value.hpp"
#include "protocol/row.hpp"

namespace tailrace {

// What a document's id says of the row that it came from.
struct IdKey {
  enum class Kind {
    values,   // Only the row with these values can have the id.
    foreign,  // No row can have it, for example because the prefix differs.
    opaque,   // Some row may, but the id is a digest.
  };

  Kind kind = Kind::foreign;
  std::vector<std::string> values;  // One for each id column, spelled as a Cell.
};

// Writes one cell as ids and routings spell it. Every value has a spelling, and no two values share one.
void write_key_value(const ValueFormat& format, std::string_view text, Buffer& out);
bool key_value_may_be_empty(const Column& column);

// Turns some columns of a row into an id, and back.
class IdWriter {
 public:
  IdWriter(std::string prefix, std::vector<size_t> places, const Table& table, const std::string& timezone);

  const std::string& prefix() const { return prefix_; }
  const std::vector<size_t>& places() const { return places_; }

  // Raw text, not yet escaped for JSON. Throws BadValue for a NULL.
  void write(Row row, Buffer& out) const;
  IdKey key_of(std::string_view id) const;

 private:
  template <typename CellOfPart>
  void write_parts(CellOfPart cell_of_part, Buffer& out) const;
  bool may_need_digest() const;

  std::string prefix_;
  std::vector<size_t> places_;
  std::vector<ValueFormat> formats_;
};

}  // namespace tailrace
