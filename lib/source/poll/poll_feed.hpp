#pragma once

#include "lib/source/feed.hpp"

namespace tailrace::polling {

// Finds changes with SELECT alone, on any Database.
std::unique_ptr<Feed> open_feed(const Config& config, const Feed::Span& span);

}  // namespace tailrace::polling
