#pragma once

#include "lib/base/health.hpp"
#include "lib/source/feed.hpp"

namespace tailrace::postgres {

// Opens a feed of the changes in the queue that the triggers fill. A notification only wakes the feed.
std::unique_ptr<Feed> open_notify_feed(const Config& config, const Feed::Span& span, Health& health);

}  // namespace tailrace::postgres
