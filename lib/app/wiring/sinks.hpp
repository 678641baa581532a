// Opens the kinds of sink and state that a config names. The engine knows none of the kinds.
#pragma once

#include "lib/sink/sink.hpp"
#include "lib/state/store.hpp"

namespace tailrace {

// The config must outlive what these return.
std::unique_ptr<Sink> open_sink(const Config& config, const Checkpoint& stored, Health& health);
std::unique_ptr<Store> open_store(const Config& config);

}  // namespace tailrace
