// Real binlogs from test/data/binlog, and the means to make up what no server writes on request.
#pragma once

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "protocol/binlog/fit.hpp"
#include "protocol/binlog/layout.hpp"
#include "protocol/binlog/stream.hpp"

namespace tailrace::binlog {

inline std::string fixture(const std::string& name) {
  std::ifstream file(TAILRACE_SOURCE_DIR "/test/data/binlog/" + name, std::ios::binary);
  if (!file) throw std::runtime_error("there is no fixture " + name);
  return (std::ostringstream() << file.rdbuf()).str();
}

inline std::vector<std::string> events_of(const std::string& name) {
  const std::string file = fixture(name + ".binlog");
  std::vector<std::string> events;
  for (std::string_view rest = std::string_view(file).substr(4); !rest.empty();
       rest.remove_prefix(events.back().size())) {
    ByteReader in(rest);
    events.emplace_back(rest.substr(0, Header::read(in).size));
  }
  return events;
}

inline void replay(const std::string& name, Handler& handler) {
  Decoder decoder(handler);
  for (const std::string& event : events_of(name)) decoder.feed(event);
}

// The table as a map with names describes it, less the columns that MariaDB adds for long keys.
inline Table table_from(const TableMap& map) {
  const LoggedTable logged = parse_definition(map);
  Table table{.name = {std::string(map.database), std::string(map.table)}};
  for (const LoggedColumn& column : logged.columns) {
    if (!column.name.starts_with("DB_ROW_HASH_")) table.columns.push_back(column_from(column));
  }
  return table;
}

inline std::string from_hex(std::string hex) {
  std::erase(hex, ' ');
  std::string bytes;
  for (size_t at = 0; at < hex.size(); at += 2) bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  return bytes;
}

inline std::string little_endian(uint64_t value, size_t width) {
  std::string bytes;
  for (size_t i = 0; i < width; ++i) bytes += static_cast<char>(value >> 8 * i);
  return bytes;
}

}  // namespace tailrace::binlog
