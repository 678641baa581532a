#pragma once

#include "lib/base/health.hpp"
#include "lib/source/feed.hpp"

namespace tailrace::polling {

// Finds changes with SELECT alone, on any Database.
std::unique_ptr<Feed> open_feed(const SourceConfig& source, const Feed::Span& span, Health& health);

}  // namespace tailrace::polling
