// Opens the kind of source that a config names. The engine knows none of the kinds.
#pragma once

#include "lib/base/health.hpp"
#include "lib/source/feed.hpp"

namespace tailrace {

// The arguments must outlive what these return.

// Sessions with the server that `url` names.
Connector connector_for(const Config& config);
std::unique_ptr<Database> open_database(const Config& config, const std::stop_token& stop);
// Sessions for reading rows beside this feed. With a `read_url`, they are with a replica and wait for it.
Connector row_connector_for(const Config& config, const Feed& feed, Health& health);
// The same for a command that has no feed. Each session has all that the source had when it was opened.
Connector row_connector_for(const Config& config);
// Throws SetupError for a span that the source cannot serve.
std::unique_ptr<Feed> open_feed(const Config& config, const Feed::Span& span, Health& health);

}  // namespace tailrace
