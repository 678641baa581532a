#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tailrace {

// One value of a row. Every source gives it in one spelling, that of a SELECT in a utf8mb4 and UTC session, so
// that one set of writers makes the same document from a binlog, a dump and a query:
//
//   integer, year, decimal   digits, perhaps with a sign and ZEROFILL's leading zeros
//   float32, float64         any decimal or exponent form that reads back as the value
//   date, datetime, timestamp, time   2024-02-29, 2024-02-29 10:00:00.50, -01:02:03.0405
//   text, enumeration, set   UTF-8; a set's labels are joined by commas
//   binary, bit, geometry, vector     the raw bytes: BINARY(n) padded, BIT big-endian, SRID and WKB, float32s
//   json                     JSON text as MySQL prints it, with or without its spaces
//   uuid, inet4, inet6       text
//   boolean                  t or f
//   an array of any type     PostgreSQL's {a,"b,c",NULL}
struct Cell {
  enum class State : uint8_t {
    unknown,  // Not in the row image, not asked for, or not decodable with certainty.
    null,
    value,
  };

  static Cell null() { return {{}, State::null}; }
  static Cell of(std::string_view text) { return {text, State::value}; }

  bool known() const { return state != State::unknown; }
  bool has_value() const { return state == State::value; }
  bool operator==(const Cell& other) const { return state == other.state && text == other.text; }

  std::string_view text;
  State state = State::unknown;
  // Set if tailrace spelled or checked the value itself: text is valid UTF-8, JSON has no spaces, and numbers and times
  // have exactly the digits of their column. Writers may then copy what they would otherwise parse.
  bool vetted = false;
};

// A cell for each column of the table, in the table's order. The views last until the source gives its next row.
using Row = std::span<const Cell>;

}  // namespace tailrace
