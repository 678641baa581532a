#pragma once

#include <filesystem>
#include <optional>

#include <string>
#include <vector>

#include "protocol/dump/reader.hpp"
#include "protocol/dump/text_format.hpp"

namespace tailrace::dump {

// A file of SQL that defines tables, and may fill them.
struct Script {
  std::filesystem::path path;
  std::string database;  // For names that give none. If empty, that of source.url.
  uint64_t rows = 0;     // How many rows the tool says that it wrote of the script's table.
};

// A file with nothing but rows, of the one table that a script defines.
struct Part {
  std::filesystem::path path;
  size_t script = 0;
  std::optional<TextFormat> text;  // Set unless the file is SQL.
  std::string zone;                // Of the text. Empty if it is not declared.
  bool is_from_tab = false;        // Only the script's settings hint at the character set and the zone.
};

// The files of a dump. The scripts are read in order, and then the parts, several at once.
struct Contents {
  std::string name;              // For messages.
  std::filesystem::path folder;  // Where the files are. Empty for a pipe.
  bool is_folder = false;
  std::vector<Script> scripts;
  std::vector<Part> parts;
  std::optional<DumpPosition> position;  // Unset if it is in the scripts.
  bool filtered = false;                 // The tool says that it wrote only some rows.
  std::string stamp;                     // Changes if a file does. Empty for a pipe.

  bool is_pipe() const { return folder.empty(); }
};

// Takes a file, a folder, or "-" for standard input. Throws SetupError for a folder that is no whole dump.
Contents survey(const std::string& path);

// Changes if the file is written to or replaced.
std::string stamp_of(const std::filesystem::path& file);

}  // namespace tailrace::dump
