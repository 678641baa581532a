#include "lib/document/geojson.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "lib/document/number.hpp"

namespace tailrace {
namespace {

enum Kind : uint32_t { point = 1, line, polygon, multi_point, multi_line, multi_polygon, collection };

constexpr std::array<std::string_view, 7> kNames{"Point",           "LineString",   "Polygon",           "MultiPoint",
                                                 "MultiLineString", "MultiPolygon", "GeometryCollection"};

class Converter {
 public:
  Converter(std::string_view bytes, Buffer& out) : rest_{bytes}, out_{out} {}

  // The stored x is the longitude whatever the SRID, so the SRID is not needed.
  bool run() { return read<uint32_t>() && geometry(1) && rest_.empty(); }

 private:
  template <typename Word>
  std::optional<Word> read() {
    if (rest_.size() < sizeof(Word)) return std::nullopt;
    std::array<char, sizeof(Word)> bytes{};
    rest_.remove_prefix(rest_.copy(bytes.data(), bytes.size()));
    if (order_ != std::endian::native) std::ranges::reverse(bytes);
    return std::bit_cast<Word>(bytes);
  }

  // Every geometry, even a nested one, starts with its byte order and its kind. Returns the kind, or zero if invalid.
  uint32_t header() {
    const uint8_t order = read<uint8_t>().value_or(2);
    order_ = order == 0 ? std::endian::big : std::endian::little;
    return order <= 1 ? read<uint32_t>().value_or(0) : 0;
  }

  bool geometry(int depth) {
    const uint32_t kind = header();
    if (kind < point || kind > collection || depth > kMaxGeometryDepth) return false;
    out_.append(R"({"type":")");
    out_.append(kNames[kind - point]);
    out_.append(kind == collection ? R"(","geometries":)" : R"(","coordinates":)");
    const bool valid = kind == collection ? list([&] { return geometry(depth + 1); }) : coordinates(kind);
    out_.push_back('}');
    return valid;
  }

  bool coordinates(uint32_t kind) {
    if (kind == point) return position();
    // A line is a list of positions, and a polygon a list of lines.
    if (kind <= polygon) return list([&] { return coordinates(kind - 1); });
    const uint32_t part = kind - multi_point + point;
    return list([&] { return header() == part && coordinates(part); });
  }

  bool position() { return ordinate('[') && ordinate(',') && close(); }

  bool ordinate(char before) {
    const double value = read<double>().value_or(NAN);
    if (!std::isfinite(value)) return false;
    out_.push_back(before);
    append_number(value, out_);
    return true;
  }

  // Each item consumes bytes, so a false count fails at the end of the input.
  template <typename Item>
  bool list(Item item) {
    const auto count = read<uint32_t>();
    if (!count) return false;
    out_.push_back('[');
    for (uint32_t index = 0; index < *count; ++index) {
      if (index > 0) out_.push_back(',');
      if (!item()) return false;
    }
    return close();
  }

  bool close() {
    out_.push_back(']');
    return true;
  }

  std::string_view rest_;
  Buffer& out_;
  std::endian order_ = std::endian::little;
};

}  // namespace

bool append_geojson(std::string_view bytes, Buffer& out) { return Converter{bytes, out}.run(); }

}  // namespace tailrace
