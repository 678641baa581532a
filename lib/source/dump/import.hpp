#pragma once

#include "lib/config/config.hpp"
#include "lib/source/feed.hpp"

namespace tailrace::dump {

// Opens a feed of the rows in a dump, which ends at the dump's own position. Whatever the dump lacks is left as
// jobs for the next `sync`. Without `force`, it refuses a state that already has a position. If the state
// has an unfinished import of the same files, it carries on there.
std::unique_ptr<Feed> open_import(const Config& config, const std::string& path, bool force);

}  // namespace tailrace::dump
