#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>

#include "lib/model/change.hpp"

namespace tailrace::mysql {

// A transaction boundary in a binlog.
struct LogPosition {
  std::string server;  // The server that the file and offset belong to. Empty if they come from a dump.
  std::string file;
  uint64_t offset = 0;
  uint32_t file_created = 0;         // Tells a file from a later one of the same name. Zero if unknown.
  std::optional<std::string> gtids;  // The exact GTID set before this position, if it is known.

  std::string text() const { return fmt::format("{}:{}", file, offset); }
  bool operator==(const LogPosition&) const = default;
};

void each_member(LogPosition& position, auto&& visit) {
  visit("server", position.server);
  visit("file", position.file);
  visit("offset", position.offset);
  visit("file_created", position.file_created);
  visit("gtids", position.gtids);
}

// The SourcePosition of a binlog and of a dump.
struct StreamPosition {
  std::optional<LogPosition> log;
  std::shared_ptr<const Catalog> schemas = std::make_shared<Catalog>();  // The definitions at that position.

  bool operator==(const StreamPosition&) const = default;
};

void each_member(StreamPosition& position, auto&& visit) {
  visit("position", position.log);
  visit("schemas", position.schemas);
}

}  // namespace tailrace::mysql
