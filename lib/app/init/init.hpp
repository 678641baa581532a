// Writes a first config.
#pragma once

#include <stop_token>

#include "lib/app/init/draft.hpp"

namespace tailrace::init {

// A rule for each table of the source's database.
Draft from_database(const UrlOverrides& urls, const std::stop_token& stop);

// Converts go-mysql-elasticsearch's river.toml. If the source answers, the rules are fitted to its tables.
Draft from_river(const std::filesystem::path& file, const UrlOverrides& urls, const std::stop_token& stop);

}  // namespace tailrace::init
