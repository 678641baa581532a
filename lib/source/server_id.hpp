#pragma once

#include <cstdint>
#include <random>

namespace tailrace {

// An id to give a source, for example as its replica. It is far above the ids that people give their servers.
inline uint32_t random_server_id() { return 1'000'000'000 + std::random_device{}() % 1'000'000'000; }

}  // namespace tailrace
