#pragma once

#include <string>
#include <string_view>

namespace tailrace {

// Percent-encodes all but letters, digits and -._~
std::string percent_encode(std::string_view text);
std::string percent_decode(std::string_view text);

}  // namespace tailrace
