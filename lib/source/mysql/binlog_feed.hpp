#pragma once

#include "lib/source/feed.hpp"

namespace tailrace::mysql {

std::unique_ptr<Feed> open_binlog_feed(const Config& config, const Feed::Span& span);

}  // namespace tailrace::mysql
