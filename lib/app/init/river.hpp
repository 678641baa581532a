// go-mysql-elasticsearch's river.toml.
#pragma once

#include "lib/config/section.hpp"

namespace tailrace::init {

// An entry of a [[source]]'s tables, with the [[rule]] for it if there is one.
struct RiverRule {
  std::string schema;
  std::string table;
  std::string pattern;  // Empty if `table` is a plain name.
  std::string index;
  std::string type;
  std::string parent;
  std::string pipeline;
  std::vector<std::string> id;
  std::vector<std::string> filter;
  std::vector<Field> fields;
};

struct River {
  // Throws SetupError with the file and line of a mistake.
  explicit River(const std::filesystem::path& file);

  config::Section top;
  std::vector<RiverRule> rules;
  std::vector<std::string> unused_keys;  // A sentence for each.
};

}  // namespace tailrace::init
