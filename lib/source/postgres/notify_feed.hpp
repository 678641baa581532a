#pragma once

#include "lib/base/health.hpp"
#include "lib/source/feed.hpp"

namespace tailrace::postgres {

// Takes changes from the queue that the triggers fill. A notification only wakes it.
std::unique_ptr<Feed> open_notify_feed(const SourceConfig& source, const Feed::Span& span, Health& health);

}  // namespace tailrace::postgres
