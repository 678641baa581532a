#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "lib/base/errors.hpp"
#include "lib/source/dump/contents.hpp"

namespace tailrace::dump {

// The files of a dump in a folder.
struct Folder {
  // Throws SetupError if it cannot be listed, or has a file both packed and unpacked.
  explicit Folder(const std::filesystem::path& place);

  // For a file that describes the dump, and so is small.
  std::string read(const std::string& name) const;
  SetupError incomplete(const std::string& why) const;

  std::filesystem::path path;
  std::map<std::string, std::filesystem::path> files;  // By unpacked name.
};

// The name without .gz or .zst.
std::string unpacked_name(std::string name);

// Each adds the scripts, the parts and the position of one tool's layout.
void survey_mydumper(const Folder& folder, Contents& contents);
void survey_shell(const Folder& folder, Contents& contents);

}  // namespace tailrace::dump
