#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "protocol/dump/reader.hpp"

namespace tailrace::dump {

// The binlog position that a dump records, and whether its rows hold every change before it. They do if the tool
// read the position together with its snapshot:
//
// - A file and an offset before the rows, as --source-data writes them, and the GTIDs that come with those.
// - A GTID set before the rows, from mysqldump 8.0.32 or later. Older ones read it after their snapshot, with no lock.
class RecordedPosition {
 public:
  // The comment that opens a dump, such as " MySQL dump 10.13  Distrib 8.4.2, for Linux".
  void note_header(std::string_view text);
  void note_coordinates(const std::string& file, uint64_t offset);
  void note_mysql_gtids(const std::string& gtids);
  void note_mariadb_gtids(const std::string& gtids);
  void note_rows() { has_rows_ = true; }

  // Fills in the position, or its flaw.
  void summarize(Summary& summary) const;

 private:
  void note_gtids(const std::string& gtids);
  std::string_view flaw() const;

  std::string file_;
  uint64_t offset_ = 0;
  std::string gtids_;
  bool has_header_ = false;
  bool has_rows_ = false;
  bool tool_locks_for_gtids_ = false;
  bool is_late_ = false;
  bool is_joined_ = false;
};

}  // namespace tailrace::dump
