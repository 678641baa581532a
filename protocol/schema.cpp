#include "protocol/schema.hpp"

#include <algorithm>

namespace tailrace {
namespace {

char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

}  // namespace

std::string collation_of(const Column& column) { return column.charset + " " + column.collation; }

bool equal_ignoring_case(std::string_view a, std::string_view b) { return std::ranges::equal(a, b, {}, lower, lower); }

std::string lower_case(std::string_view text) {
  std::string result{text};
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

std::optional<size_t> Table::find(std::string_view column) const {
  auto found = std::ranges::find(columns, column, &Column::name);
  if (found == columns.end()) {
    found = std::ranges::find_if(columns, [&](const Column& each) { return equal_ignoring_case(each.name, column); });
  }
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

bool Table::identifies_rows(const Key& key) const {
  return key.kind != Key::Kind::plain && !key.parts.empty() && std::ranges::all_of(key.parts, [&](const KeyPart& part) {
           const auto place = find(part.column);
           return place && !columns[*place].nullable;
         });
}

const Key* Table::row_key() const {
  const Key* best = nullptr;
  for (const Key& key : keys) {
    if (identifies_rows(key) && (best == nullptr || key.kind == Key::Kind::primary)) best = &key;
  }
  return best;
}

std::vector<size_t> Table::places(const Key& key) const {
  std::vector<size_t> result;
  result.reserve(key.parts.size());
  for (const KeyPart& part : key.parts) result.push_back(find(part.column).value());
  return result;
}

}  // namespace tailrace
