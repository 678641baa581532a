#pragma once

#include "test/simulation/model/source.hpp"

namespace tailrace::simulation {

// The engine's port to the log of the model source.
std::unique_ptr<Feed> open_feed(Source& source, Network& network, Health& health);

// The number of log entries before the position. Returns nothing if the feed has never published one.
std::optional<size_t> offset_of(const SourcePosition& position);

}  // namespace tailrace::simulation
