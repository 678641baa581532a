#pragma once

#include <cctz/time_zone.h>

#include <string_view>

#include "lib/config/rule.hpp"
#include "protocol/buffer.hpp"
#include "protocol/row.hpp"

namespace tailrace {

// All that decides how a column's values are written.
struct ValueFormat {
  Column column;
  FieldType type = FieldType::natural;
  cctz::time_zone zone;         // The zone that its dates and times are in.
  std::string separator = ",";  // Between the items of a list.

  // `timezone` is the source's, and applies only to DATETIME.
  static ValueFormat of(const Column& column, FieldType type, const std::string& timezone);

  // Throws BadValue.
  [[noreturn]] void refuse(const char* fault) const;
};

// Writes one value that is not an array, as ValueWriter::write does.
using WriteValue = bool (*)(const ValueFormat&, std::string_view, Buffer&);

// For a column of this type with no conversion.
WriteValue natural_writer(Type type);

// Writes a column's cells as JSON values. All spellings of one value give the same bytes.
class ValueWriter {
 public:
  // Whether the conversion applies to such a column. The constructor requires that it does.
  static bool fits(const Column& column, FieldType type);

  explicit ValueWriter(ValueFormat format);

  const ValueFormat& format() const { return format_; }

  // Returns false, having written nothing, for a value that documents leave out. Throws BadValue.
  bool write(std::string_view text, Buffer& out) const {
    return format_.column.array ? write_elements(text, out) : write_(format_, text, out);
  }

  bool write(const Cell& cell, Buffer& out) const {
    return cell.vetted ? write_vetted_(format_, cell.text, out) : write(cell.text, out);
  }

 private:
  bool write_elements(std::string_view text, Buffer& out) const;

  ValueFormat format_;
  WriteValue write_;
  WriteValue write_vetted_;
};

}  // namespace tailrace
