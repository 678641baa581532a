#pragma once

#include "lib/engine/reader/embed_level.hpp"
#include "lib/engine/reader/embed_query.hpp"

namespace tailrace {

// Fills the levels of embeds that can share a query, with one query for up to 1,000 outer rows. Returns the bytes that
// the levels take, and gives up once those are more than `most_bytes`.
size_t fetch_levels(Database& database, RowErrors& errors, const OuterRows& outer, std::span<EmbedLevel* const> levels,
                    size_t most_bytes);

}  // namespace tailrace
