// Opens the kinds of sink and state that a config names. The engine knows none of the kinds.
#pragma once

#include "lib/sink/sink.hpp"
#include "lib/state/store.hpp"

namespace tailrace {

// The config must outlive what these return.
std::unique_ptr<Sink> open_sink(const Config& config, const Checkpoint& stored, Health& health);
// Unlike open_sink(), it does not touch a file.
std::unique_ptr<IndexClient> open_index_client(const Config& config);
std::unique_ptr<Store> open_store(const Config& config);
// Makes a store reach its cluster as this config says.
void reconnect_store(Store& store, const Config& config, const std::stop_token& stop);

}  // namespace tailrace
