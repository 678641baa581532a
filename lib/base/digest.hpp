#pragma once

#include <string>
#include <string_view>

namespace tailrace {

// Sixty-four lower-case hex digits.
std::string sha256_hex(std::string_view bytes);

}  // namespace tailrace
