#include "lib/base/nearest.hpp"

#include <algorithm>
#include <numeric>

#include "protocol/schema.hpp"

namespace tailrace {
namespace {

// Insertions, deletions, substitutions and swaps of neighbours.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before_last(b.size() + 1), last(b.size() + 1), row(b.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], before_last[j - 2] + 1);
    }
    before_last.swap(last);
    last.swap(row);
  }
  return last.back();
}

}  // namespace

std::string nearest_name(std::string_view name, const std::vector<std::string>& candidates) {
  const auto wanted = lower_case(name);
  std::string nearest;
  size_t least = std::string::npos;
  for (const auto& candidate : candidates) {
    const auto known = lower_case(candidate);
    const auto [shorter, longer] = std::minmax({wanted.size(), known.size()});
    const auto distance = edit_distance(wanted, known);
    const bool part = shorter >= 3 && (known.find(wanted) != std::string::npos || wanted.starts_with(known));
    if (distance < least && (part || distance <= (longer + 2) / 3)) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string did_you_mean(std::string_view name, const std::vector<std::string>& candidates) {
  const auto nearest = nearest_name(name, candidates);
  return nearest.empty() ? "" : "did you mean \"" + nearest + "\"?";
}

}  // namespace tailrace
