#pragma once

#include <string_view>

#include "protocol/buffer.hpp"

namespace tailrace::binlog {

// Appends what MariaDB compressed, as an event or as a column's value: a flag byte, the size, and deflate data.
// Throws DecodeError.
void inflate_mariadb(std::string_view packed, Buffer& out);

}  // namespace tailrace::binlog
