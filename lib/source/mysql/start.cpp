#include "lib/source/mysql/start.hpp"

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <algorithm>

#include "protocol/decode_error.hpp"

namespace tailrace::mysql {
namespace {

// Reads the first event at `start`, which shows that the server has it. Returns when its file was created.
uint32_t probe(Session& session, const DumpStart& start, const std::stop_token& stop) {
  struct : binlog::Handler {
    void file_started(const Position&, uint32_t time, uint32_t) override { created = time; }
    std::optional<uint32_t> created;
  } first;
  EventStream stream{session.server(), start, std::nullopt, first, stop};
  while (!first.created && stream.advance()) {
  }
  if (!first.created) throw Outage{"the server ended the binlog before its first event"};
  return *first.created;
}

// Returns why the server's files do not hold the position, or "" if they do.
std::string why_absent(const std::vector<Position>& files, const Position& position) {
  const auto file = std::ranges::find(files, position.file, &Position::file);
  if (file == files.end()) {
    return files.empty() ? "the server has no binlog"
                         : fmt::format("{} was purged or never written: the server has {} to {}", position.file,
                                       files.front().file, files.back().file);
  }
  if (position.offset >= kFirstEvent && position.offset <= file->offset) return {};
  return fmt::format("{} has no offset {}: it is {} bytes long", position.file, position.offset, file->offset);
}

// Returns why the server cannot send exactly what follows these transactions, or "" if it can.
std::string why_not_after(Session& session, const GtidSet& gtids, const std::stop_token& stop) try {
  const auto executed = Log{session}.executed();
  if (!executed) return "the server has GTIDs turned off";
  if (!gtids.empty() && gtids.is_mariadb() != session.mariadb()) return "the GTIDs are of another kind of server";
  if (!executed->contains(gtids)) return fmt::format("the server lacks transactions of {}", gtids.text());
  probe(session, {.after = gtids}, stop);
  return {};
} catch (const LogMissing& missing) {
  return fmt::format("the transactions after {} were purged or are unknown: {}", gtids.text(), missing.what());
}

std::optional<GtidSet> gtids_of(const LogPosition& position) try {
  return position.gtids ? std::optional{GtidSet::parse(*position.gtids)} : std::nullopt;
} catch (const DecodeError& error) {
  throw SetupError{fmt::format("the checkpoint's GTID set is damaged: {}", error.what()),
                   "restore the checkpoint, or give --from"};
}

// The start of the first transaction that was committed at `time` or later.
Position find_time(Session& session, Place::Time time, const std::stop_token& stop) {
  Log log{session};
  const Position end = log.end();
  const auto files = log.files();
  if (time > Place::Time{std::chrono::seconds{
                 std::stoll(session.query("SELECT UNIX_TIMESTAMP() + 1").at(0).at(0).value_or("0"))}}) {
    throw LogMissing{"that time has not come yet"};
  }
  // Creation times are in whole seconds, so a file of the same second may be too late.
  const auto is_earlier = [&](const Position& file) {
    return std::chrono::system_clock::from_time_t(probe(session, {{file.file, kFirstEvent}}, stop) + 1) <= time;
  };
  const auto later = std::ranges::partition_point(files, is_earlier);
  if (later == files.begin() && (files.empty() || !files.front().file.ends_with(".000001"))) {
    throw LogMissing{"the binlog of that time was purged"};
  }
  struct : binlog::Handler {
    void begin(const binlog::Group& group) override {
      if (!found && commit_time(group) >= (group.commit_time_us ? from : floor<std::chrono::seconds>(from)))
        found = group.start;
    }
    Place::Time from;
    std::optional<Position> found;
  } search;
  search.from = time;
  EventStream stream{session.server(),
                     {{(later == files.begin() ? later : later - 1)->file, kFirstEvent}},
                     std::nullopt,
                     search,
                     stop};
  while (!search.found && stream.advance()) {
  }
  return search.found.value_or(end);
}

bool is_within(const Start& start, const std::optional<LogPosition>& stored, const std::string& server) {
  if (start.dump.after) return stored->gtids && gtids_of(*stored)->contains(*start.dump.after);
  return (stored->server == server || stored->server.empty()) && !stored->file.empty() &&
         start.dump.position <= Position{stored->file, stored->offset};
}

}  // namespace

Place Place::parse(const std::string& text, std::string_view flag) {
  const auto refuse = [&](std::string_view why) {
    return SetupError{fmt::format("{} {} is not a position{}", flag, text, why),
                      fmt::format("give binlog.000042:1234, gtid:<set>, a time such as 2026-01-31T12:00:00Z, or {}",
                                  flag == "--from" ? "now" : "end")};
  };
  const std::string lower = lower_case(text);
  if (lower == "now" || lower == "end") return {text, End{}};
  if (lower.starts_with("gtid:")) {
    try {
      return {text, GtidSet::parse(text.substr(5))};
    } catch (const DecodeError& error) {
      throw refuse(fmt::format(": {}", error.what()));
    }
  }
  for (const char* format : {"%Y-%m-%dT%H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S%Ez"}) {
    if (Time time; cctz::parse(format, text, cctz::utc_time_zone(), &time)) return {text, time};
  }
  if (auto position = Position::parse(text)) return {text, std::move(*position)};
  throw refuse("");
}

Place::Time commit_time(const binlog::Group& group) {
  return Place::Time{std::chrono::microseconds{group.commit_time_us.value_or(uint64_t{group.timestamp} * 1'000'000)}};
}

Start resume(Session& session, const std::optional<LogPosition>& stored, const std::stop_token& stop) {
  Log log{session};
  if (!stored) return {.dump = {log.end()}};
  const auto gtids = gtids_of(*stored);
  const Position position{stored->file, stored->offset};
  const bool is_from_dump = stored->server.empty();
  // A dump may have been taken on another server, where only its GTIDs mean the same.
  const bool trusts_offset =
      is_from_dump ? !stored->file.empty() && (!gtids || !log.executed()) : stored->server == log.identity();

  std::string gap = "the server is not the one whose binlog was followed";
  if (trusts_offset) {
    gap = why_absent(log.files(), position);
    if (gap.empty()) {
      const uint32_t created = probe(session, {position}, stop);
      if (stored->file_created == 0 || stored->file_created == created) return {{position}, gtids, created, true};
      return {.dump = {log.end()}, .gap = fmt::format("the binlog was reset, and the old {} purged", position.file)};
    }
  }
  // After a reset or a crash the same server gives the same GTIDs to other transactions.
  const auto files = log.files();
  if (gtids && (!trusts_offset || (!files.empty() && position < Position{files.front().file, 0}))) {
    const auto obstacle = why_not_after(session, *gtids, stop);
    if (obstacle.empty()) return {.dump = {.after = gtids}, .gtids = gtids, .continues = true};
    gap = is_from_dump ? obstacle : gap + ", and " + obstacle;
  }
  return {.dump = {log.end()}, .gap = gap};
}

Start start_at(Session& session, const Place& place, const std::optional<LogPosition>& stored,
               const std::stop_token& stop) try {
  Log log{session};
  Start start;
  std::string obstacle;
  if (const auto* position = std::get_if<Position>(&place.where)) {
    start.dump.position = *position;
    obstacle = why_absent(log.files(), *position);
  } else if (const auto* gtids = std::get_if<GtidSet>(&place.where)) {
    start.dump.after = start.gtids = *gtids;
    obstacle = why_not_after(session, *gtids, stop);
  } else if (const auto* time = std::get_if<Place::Time>(&place.where)) {
    start.dump.position = find_time(session, *time, stop);
  } else {
    start.dump.position = log.end();
  }
  if (!obstacle.empty()) throw LogMissing{obstacle};
  if (stored && !is_within(start, stored, log.identity())) {
    start.gap = fmt::format("--from {} skips changes after the checkpoint", place.text);
  }
  return start;
} catch (const LogMissing& missing) {
  throw SetupError{fmt::format("cannot start from {}: {}", place.text, missing.what()),
                   "give a position that SHOW BINARY LOGS covers, or leave out --from"};
}

}  // namespace tailrace::mysql
