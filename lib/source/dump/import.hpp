#pragma once

#include "lib/config/config.hpp"
#include "lib/source/feed.hpp"

namespace tailrace::dump {

// A feed of the rows in a dump file, which ends at the dump's own position. What a dump cannot give, it leaves as
// jobs for the next `sync`. Without `force` it refuses a state that has a position.
std::unique_ptr<Feed> open_import(const Config& config, const std::string& path, bool force);

}  // namespace tailrace::dump
