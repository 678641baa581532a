// Opens the kind of source that a config names. The engine knows none of the kinds.
#pragma once

#include "lib/base/health.hpp"
#include "lib/source/feed.hpp"

namespace tailrace {

// The config must outlive what these return.
Connector connector_for(const Config& config);
std::unique_ptr<Database> open_database(const Config& config, const std::stop_token& stop);
// Throws SetupError for a span that the source cannot serve.
std::unique_ptr<Feed> open_feed(const Config& config, const Feed::Span& span, Health& health);

}  // namespace tailrace
