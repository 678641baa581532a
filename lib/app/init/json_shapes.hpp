#pragma once

#include <optional>
#include <string>

#include "lib/source/database.hpp"

namespace tailrace::init {

// Looks at a JSON column in the table's first rows. Returns the entry of `fields` that makes such values searchable, or
// nothing if no one mapping takes them all. Throws SetupError if the table cannot be read.
std::optional<std::string> searchable_json(Database& database, const Table& table, const Column& column);

}  // namespace tailrace::init
