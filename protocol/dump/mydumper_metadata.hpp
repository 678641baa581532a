#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "protocol/dump/reader.hpp"

namespace tailrace::dump {

// The file `metadata` of a folder from mydumper: a report up to version 0.12, and an INI file since.
struct MydumperMetadata {
  bool is_finished = false;
  DumpPosition position;                 // Of the dumped server, and not of the one that it replicates.
  std::map<std::string, uint64_t> rows;  // By "database.table", as the names of the files spell them.
};

// Throws DecodeError if the position is damaged.
MydumperMetadata parse_mydumper_metadata(std::string_view text);

}  // namespace tailrace::dump
