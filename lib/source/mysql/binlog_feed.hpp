#pragma once

#include "lib/base/health.hpp"
#include "lib/source/feed.hpp"

namespace tailrace::mysql {

std::unique_ptr<Feed> open_binlog_feed(const SourceConfig& source, const Feed::Span& span, Health& health);

}  // namespace tailrace::mysql
