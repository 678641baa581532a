#pragma once

#include <cstdint>
#include <string>

#include "test/hunt/scenario.hpp"

namespace tailrace::test::hunt {

// A private server takes seconds to start, so this many seeds in a row have the same flags.
constexpr uint64_t kSeedsPerServer = 25;

// Whether the seed's rules have SQL.
constexpr bool has_sql(uint64_t seed) { return seed % kSeedsPerServer >= 13; }

// The case that a seed stands for on this kind of server. Seeds below kSeedsPerServer use the shared server.
Script generate(const std::string& kind, uint64_t seed);

}  // namespace tailrace::test::hunt
