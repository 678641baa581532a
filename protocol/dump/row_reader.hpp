#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "protocol/charset.hpp"
#include "protocol/dump/literal.hpp"
#include "protocol/dump/session.hpp"
#include "protocol/dump/window.hpp"

namespace tailrace::dump {

// Turns the tuples of one INSERT into rows, in the spelling of protocol/row.hpp.
class RowReader {
 public:
  // `places` gives the column of each value. The table must outlive the reader.
  RowReader(const Table& table, const std::vector<size_t>& places, const Session& session);

  const Table& table() const { return table_; }
  // Consumes the tuple that the window starts with. The row is valid until the window or this reader is next used.
  Row read(Window& window);
  // The same for values that were read elsewhere, one for each place.
  Row convert(std::span<const Literal> literals);

 private:
  struct Field {
    size_t place;
    uint8_t verbatim_kinds;  // A bit for each kind of literal that is in the right spelling already.
    const Charset* own_charset;
  };
  struct Rewritten {
    size_t place;
    size_t from;
    size_t size;
  };

  size_t scan(std::string_view text, std::string_view line_ends);
  size_t scan_whole(Window& window);
  void respell(const Field& field, const Literal& literal);
  void respell_text(const Field& field, const Literal& literal);
  void respell_bits(const Column& column, const Literal& literal);
  void respell_timestamp(const Column& column, std::string_view text);
  [[noreturn]] void refuse(const Column& column, std::string_view problem) const;

  const Table& table_;
  sql::Context context_;
  const Charset* charset_;  // Null if each value is in its column's own character set.
  std::optional<std::chrono::minutes> zone_offset_;
  std::vector<Field> fields_;
  std::vector<Literal> literals_;
  std::vector<Cell> cells_;
  std::vector<Rewritten> rewritten_;
  Buffer unescaped_;
  Buffer respelled_;
};

}  // namespace tailrace::dump
