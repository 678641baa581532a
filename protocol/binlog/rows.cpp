#include "protocol/binlog/rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/binlog/fit.hpp"
#include "protocol/binlog/packed.hpp"

namespace tailrace::binlog {
namespace {

// There is a decoder for each table, so each keeps little memory between events.
constexpr size_t kKeptScratchBytes = 64 << 10;

// The last microsecond of 2038, or of 2106 from MariaDB 11.5 on.
bool is_end_of_time(std::string_view timestamp) {
  return timestamp == "\x7f\xff\xff\xff\x0f\x42\x3f" || timestamp == "\xff\xff\xff\xff\x0f\x42\x3f";
}

Cell vetted(std::string_view text) { return {text, Cell::State::value, true}; }

}  // namespace

RowDecoder::Made RowDecoder::make(const TableMap& map, const Table& table, std::span<const size_t> wanted) {
  LoggedTable logged;
  try {
    logged = parse_definition(map);
  } catch (const DecodeError& error) {
    return {.misfit = error.what()};
  }
  if (std::string reason = misfit(logged, table, map.mariadb); !reason.empty()) return {.misfit = std::move(reason)};

  std::unique_ptr<RowDecoder> decoder(new RowDecoder);
  decoder->definition_ = map.definition;
  decoder->wanted_.assign(wanted.begin(), wanted.end());
  decoder->period_ = period_places(logged, table);
  for (size_t place = 0; place < logged.columns.size(); ++place) {
    const LoggedColumn& column = logged.columns[place];
    decoder->readers_.emplace_back(column, place < table.columns.size() ? table.columns[place] : column_from(column));
    if (column.field == FieldType::json) decoder->json_places_.push_back(place);
  }
  // A minimal row image may lack a generated column whose inputs changed, unless that column is part of the row's key.
  const auto key = table.row_key() != nullptr ? table.places(*table.row_key()) : std::vector<size_t>{};
  decoder->changes_unlogged_.resize(logged.columns.size());
  for (size_t place = 0; place < table.columns.size(); ++place)
    decoder->changes_unlogged_[place] = table.columns[place].generated && std::ranges::count(key, place) == 0;
  const size_t numbers =
      std::ranges::count_if(wanted, [&](size_t place) { return decoder->readers_[place].is_number(); });
  for (Image* image : {&decoder->before_, &decoder->after_}) {
    image->stored.resize(logged.columns.size());
    image->cells.resize(table.columns.size());
    image->numbers.resize(numbers * kLongestNumber);
  }
  return {.decoder = std::move(decoder)};
}

void RowDecoder::open(const RowsEvent& event) {
  if (event.column_count != readers_.size()) {
    throw DecodeError(
        fmt::format("the rows have {} columns, and their table map {}", event.column_count, readers_.size()));
  }
  open_image(before_, event.before_columns);
  open_image(after_, event.after_columns);
  if (before_.places.empty() && after_.places.empty() && !event.images.empty()) {
    throw DecodeError("the event has rows but no columns");
  }
  in_ = ByteReader(event.images);
  partial_json_ = event.partial_json;
}

void RowDecoder::open_image(Image& image, std::string_view columns) const {
  if (columns == image.columns) return;
  image.columns = columns;
  image.places.clear();
  for (size_t place = 0; place < readers_.size(); ++place) {
    image.stored[place] = {};
    if (image.logged() && has_bit(columns, place)) image.places.push_back(place);
  }
}

std::optional<Change> RowDecoder::next() {
  if (scratch_.size() > kKeptScratchBytes) scratch_ = Buffer{};
  while (!in_.empty()) {
    if (before_.logged()) split(before_);
    if (partial_json_) {
      split_partial_after_image();
    } else {
      split(after_);
    }
    const bool has_before = before_.logged() && is_current(before_);
    const bool has_after = after_.logged() && is_current(after_);
    if (has_before || has_after) return spell_change(has_before, has_after);
  }
  return std::nullopt;
}

[[gnu::flatten]] void RowDecoder::split(Image& image) {
  // Local copies stay in registers, whereas members would be loaded again after each store.
  ByteReader in = in_;
  const std::span readers{readers_};
  const std::span stored{image.stored};
  const std::string_view nulls = in.bytes((image.places.size() + 7) / 8, "a row's null bitmap");
  size_t index = 0;
  for (const size_t place : image.places) {
    stored[place] = has_bit(nulls, index++) ? Stored{{}, Stored::State::null}
                                            : Stored{readers[place].take(in), Stored::State::value};
  }
  in_ = in;
}

void RowDecoder::split_partial_after_image() {
  constexpr uint64_t kHasDiffs = 1;
  const bool has_diffs = (in_.packed_uint("a row's options") & kHasDiffs) != 0;
  const std::string_view diffs = in_.bytes(has_diffs ? (json_places_.size() + 7) / 8 : 0, "a row's JSON bitmap");
  split(after_);
  for (size_t i = 0; has_diffs && i < json_places_.size(); ++i) {
    Stored& stored = after_.stored[json_places_[i]];
    if (!has_bit(diffs, i) || stored.state != Stored::State::value) continue;
    stored.state = stored.bytes.empty() ? Stored::State::absent : Stored::State::json_diff;
  }
}

// Returns false for a history row. Only a period's end can be the end of time, so both columns are tested alike.
bool RowDecoder::is_current(const Image& image) const {
  bool dated = false;
  for (const size_t place : period_) {
    const Stored& stored = (image.stored[place].state == Stored::State::absent ? before_ : image).stored[place];
    if (is_end_of_time(stored.bytes)) return true;
    dated |= stored.state == Stored::State::value;
  }
  return !dated;
}

[[gnu::flatten]] void RowDecoder::spell(Image& image, std::span<const size_t> places) {
  const std::span readers{readers_};
  const std::span values{image.stored};
  const std::span cells{image.cells};
  char* to = image.numbers.data();
  for (const size_t place : places) {
    const auto [bytes, state] = values[place];
    const ValueReader& reader = readers[place];
    Cell& cell = cells[place];
    if (state != Stored::State::value) {
      cell = state == Stored::State::null ? Cell::null() : Cell{};
    } else if (!reader.is_number()) {
      const size_t from = scratch_.size();
      switch (reader.spell(bytes, scratch_)) {
        case ValueReader::Spelling::as_stored: cell = vetted(bytes); break;
        case ValueReader::Spelling::appended: written_.push_back({&cell, from, scratch_.size() - from}); break;
        case ValueReader::Spelling::unknown: cell = {}; break;
      }
    } else if (char* end = reader.write_number(bytes, to)) {
      cell = vetted({std::exchange(to, end), end});
    } else {
      cell = {};
    }
  }
}

Change RowDecoder::spell_change(bool has_before, bool has_after) {
  scratch_.clear();
  written_.clear();
  changed_.clear();
  unchanged_.clear();
  if (has_before && has_after) {
    for (const size_t place : wanted_) {
      const bool same = !assigned(place) || after_.stored[place] == before_.stored[place];
      (same ? unchanged_ : changed_).push_back(place);
    }
  }
  if (has_before) spell(before_, wanted_);
  if (has_after) spell(after_, has_before ? changed_ : wanted_);
  for (const Written& text : written_) *text.cell = vetted({scratch_.data() + text.from, text.size});
  for (const size_t place : unchanged_) after_.cells[place] = before_.cells[place];
  return {has_before ? before_.cells : Row{}, has_after ? after_.cells : Row{}};
}

}  // namespace tailrace::binlog
