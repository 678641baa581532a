// Turns row events into rows of cells.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "protocol/binlog/events.hpp"
#include "protocol/binlog/values.hpp"
#include "protocol/buffer.hpp"
#include "protocol/byte_reader.hpp"
#include "protocol/row.hpp"
#include "protocol/schema.hpp"

namespace tailrace::binlog {

// An insert has an empty `before`, and a delete an empty `after`. Go by these and not by the event's kind, since a
// system-versioned table logs a delete as an update.
struct Change {
  Row before;
  Row after;
};

// Reads the rows of one table, for as long as its TABLE_MAP and its schema stay the same.
//
//   decoder.open(event);
//   while (const auto change = decoder.next()) ...
class RowDecoder {
 public:
  struct Made {
    std::unique_ptr<RowDecoder> decoder;
    std::string misfit;  // If there is no decoder, how the map contradicts the table.
  };
  // `wanted` are places in `table`; the cells of other columns stay unknown. Keeps no reference to its arguments.
  static Made make(const TableMap& map, const Table& table, std::span<const size_t> wanted);

  // Whether this map has the same row layout as the one that the decoder was made from.
  bool fits(const TableMap& map) const { return map.definition == definition_; }

  void open(const RowsEvent& event);
  // The cells are valid until the next call, and no longer than the event. Throws DecodeError. A column that an update
  // did not assign gets its cell from `before`, which may be unknown.
  std::optional<Change> next();
  // Whether the last change may have given the column a value. Its cell may still be unknown, as after a partial JSON
  // update.
  bool assigned(size_t place) const {
    return after_.stored[place].state != Stored::State::absent || changes_unlogged_[place];
  }

 private:
  // A value as the event holds it.
  struct Stored {
    enum class State : uint8_t { absent, null, value, json_diff };

    bool operator==(const Stored&) const = default;

    std::string_view bytes;
    State state = State::absent;
  };
  struct Image {
    bool logged() const { return !columns.empty(); }

    std::string columns;         // The event's bitmap.
    std::vector<size_t> places;  // Of the columns that the event holds.
    std::vector<Stored> stored;
    std::vector<Cell> cells;
    std::string numbers;  // Room for the text of those cells that are numbers.
  };
  // A cell whose text is in scratch_, which may move until the whole change is written.
  struct Written {
    Cell* cell;
    size_t from;
    size_t size;
  };

  RowDecoder() = default;

  void open_image(Image& image, std::string_view columns) const;
  void split(Image& image);
  void split_partial_after_image();
  bool is_current(const Image& image) const;
  void spell(Image& image, std::span<const size_t> places);
  Change spell_change(bool has_before, bool has_after);

  std::string definition_;
  std::vector<ValueReader> readers_;  // For each logged column, hidden ones too.
  std::vector<size_t> wanted_;
  std::vector<bool> changes_unlogged_;  // For each logged column: whether an update may change it and leave it out.
  std::vector<size_t> json_places_;
  std::vector<size_t> period_;  // The start and end of a system-versioned row.

  ByteReader in_;
  bool partial_json_ = false;
  Image before_;
  Image after_;
  Buffer scratch_;
  std::vector<Written> written_;
  std::vector<size_t> changed_;
  std::vector<size_t> unchanged_;
};

}  // namespace tailrace::binlog
