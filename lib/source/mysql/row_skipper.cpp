#include "lib/source/mysql/row_skipper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace tailrace::mysql {
namespace {

constexpr size_t kEventsInPage = 1000;
constexpr size_t kLeastMeanEventBytes = 1024;

// The types of events, as SHOW BINLOG EVENTS names them.
constexpr std::array<std::string_view, 5> kBoundaries{"Format_desc", "Previous_gtids", "Gtid", "Anonymous_Gtid",
                                                      "Rotate"};
constexpr std::array<std::string_view, 7> kRowChanges{"Write_rows", "Update_rows", "Delete_rows", "Update_rows_partial",
                                                      "Table_map",  "Rows_query",  "Xid"};

bool needs_no_escaping(std::string_view text) { return text.find_first_of("'\\") == text.npos; }

uint64_t number_in(const Cell& cell) { return std::stoull(std::string{cell.text}); }

}  // namespace

RowSkipper::RowSkipper(const Server& server, Position start, const std::stop_token& stop)
    : connection_{server.source, stop}, position_{start}, boundary_{std::move(start)} {
  server.confirm(connection_);
}

void RowSkipper::advance() try {
  const Position first = position_;
  has_stopped_ = !needs_no_escaping(first.file);
  if (has_stopped_) return;
  connection_.query(fmt::format("SHOW BINLOG EVENTS IN '{}' FROM {} LIMIT {}", first.file, first.offset, kEventsInPage),
                    [&](Row event) { has_stopped_ = has_stopped_ || !pass(event); });
  has_stopped_ |=
      position_.file == first.file && position_.offset - first.offset < kEventsInPage * kLeastMeanEventBytes;
} catch (const ServerError&) {
  has_stopped_ = true;  // If the binlog is at fault, a stream tells how.
} catch (const Outage&) {
  has_stopped_ = true;  // The server may be silent for long while it lists huge events.
}

bool RowSkipper::pass(Row event) {
  enum : size_t { file, start, type, server_id, end, info, columns };
  // An event's end has only 32 bits, and wraps around in a large file.
  if (event.size() != columns || number_in(event[start]) != position_.offset ||
      number_in(event[end]) <= position_.offset)
    return false;
  const std::string_view kind = event[type].text;
  const std::string_view text = event[info].text;
  if (std::ranges::count(kBoundaries, kind) > 0) {
    boundary_ = position_;
    has_passed_boundary_ = true;
  } else if (!has_passed_boundary_ ||
             (std::ranges::count(kRowChanges, kind) == 0 && !(kind == "Query" && text == "BEGIN"))) {
    return false;
  }
  position_.offset = number_in(event[end]);
  if (kind == "Rotate") position_ = {std::string{text.substr(0, text.rfind(";pos="))}, kFirstEvent};
  return true;
}

}  // namespace tailrace::mysql
