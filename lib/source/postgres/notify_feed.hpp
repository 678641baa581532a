#pragma once

#include "lib/source/feed.hpp"

namespace tailrace::postgres {

// Takes changes from the queue that the triggers fill. A notification only wakes it.
std::unique_ptr<Feed> open_notify_feed(const Config& config, const Feed::Span& span);

}  // namespace tailrace::postgres
