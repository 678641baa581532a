#pragma once

#include <string_view>

#include "protocol/buffer.hpp"

namespace tailrace::binlog {

// Appends MySQL's binary JSON as the text that MySQL 8 prints for it, less the spaces between tokens. Returns false,
// having written nothing, where it is damaged or nests deeper than MySQL allows.
[[nodiscard]] bool append_binary_json(std::string_view stored, Buffer& out);

}  // namespace tailrace::binlog
