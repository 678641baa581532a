// Suggestions for a misspelt name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tailrace {

// Returns the candidate that is within a few typing errors of `name`, or "" if none is that near.
std::string nearest_name(std::string_view name, const std::vector<std::string>& candidates);

// `did you mean "columns"?`, or empty.
std::string did_you_mean(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace tailrace
