#pragma once

#include <string_view>

#include "protocol/buffer.hpp"

namespace tailrace {

constexpr int kMaxGeometryDepth = 32;

// Writes a spatial value, an SRID and then WKB, as GeoJSON. Returns false, perhaps having written a part, unless it
// is well formed, has finite coordinates in two dimensions, and nests at most kMaxGeometryDepth deep.
[[nodiscard]] bool append_geojson(std::string_view bytes, Buffer& out);

}  // namespace tailrace
