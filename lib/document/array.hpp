#pragma once

#include "lib/document/value.hpp"

namespace tailrace {

// Writes PostgreSQL's {a,"b,c",NULL} as a JSON array. A value that a document would omit becomes null. Throws BadValue.
void write_array(const ValueFormat& format, WriteValue write_element, std::string_view text, Buffer& out);

}  // namespace tailrace
