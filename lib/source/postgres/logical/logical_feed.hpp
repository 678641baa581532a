#pragma once

#include "lib/base/health.hpp"
#include "lib/source/feed.hpp"

namespace tailrace::postgres {

// Opens a feed of the changes in the write-ahead log, through the config's replication slot.
std::unique_ptr<Feed> open_logical_feed(const Config& config, const Feed::Span& span, Health& health);

}  // namespace tailrace::postgres
