#pragma once

#include <string_view>

#include "protocol/buffer.hpp"

namespace tailrace::binlog {

// Appends MySQL's binary JSON as the text that MySQL 8 prints for it, without the spaces between tokens. If it is
// damaged or nests deeper than MySQL allows, this writes nothing and returns false.
[[nodiscard]] bool append_binary_json(std::string_view stored, Buffer& out);

}  // namespace tailrace::binlog
