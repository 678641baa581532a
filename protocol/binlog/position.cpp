#include "protocol/binlog/position.hpp"

#include <charconv>
#include <tuple>

namespace tailrace::binlog {
namespace {

// The number that is all of `text` after its last `separator`.
std::optional<uint64_t> number_after(char separator, std::string_view text) {
  const size_t at = text.rfind(separator);
  if (at == std::string_view::npos) return std::nullopt;
  uint64_t number = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data() + at + 1, last, number);
  return error == std::errc{} && end == last ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<Position> Position::parse(std::string_view text) {
  const auto offset = number_after(':', text);
  const std::string_view file = text.substr(0, text.rfind(':'));
  if (!offset || !number_after('.', file)) return std::nullopt;
  return Position{std::string(file), *offset};
}

std::string Position::text() const { return file + ":" + std::to_string(offset); }

std::strong_ordering Position::operator<=>(const Position& other) const {
  if (file == other.file) return offset <=> other.offset;
  const auto rank = [](std::string_view name) { return std::tuple(number_after('.', name).value_or(0), name); };
  return rank(file) <=> rank(other.file);
}

}  // namespace tailrace::binlog
