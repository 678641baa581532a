// Reads a config. Every mistake is a SetupError that starts with its file and line, and holds no secret.
//
// A config may lack a source (SourceConfig::host is empty) or a sink (no nodes and no file), since an import needs
// no source and a dry run no sink. A command checks for what it needs.
#pragma once

#include <filesystem>
#include <string>

#include "lib/config/config.hpp"

namespace tailrace {

// From --source and --sink. One that is not empty takes the place of the file's URL.
struct UrlOverrides {
  std::string source;
  std::string sink;
};

Config load_config(const std::filesystem::path& file, const UrlOverrides& urls = {});

// Reads only the tables that tell where the state is, so that a service can be found while its config has a mistake.
Config load_state_only(const std::filesystem::path& file, const UrlOverrides& urls);

// The config of an empty file in the working folder. It has one rule, for every table of the source's database that has
// a key.
Config config_from_urls(const std::string& source, const std::string& sink);

}  // namespace tailrace
