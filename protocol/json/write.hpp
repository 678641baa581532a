// Pieces of JSON text, written straight into a buffer.
#pragma once

#include <string_view>

#include "protocol/buffer.hpp"

namespace tailrace::json {

// `text` in quotes, escaped as MySQL prints JSON: \" \\ \b \f \n \r \t, and \u00xx for other bytes under 0x20.
void append_string(std::string_view text, Buffer& out);

// These write no quotes.
void append_base64(std::string_view bytes, Buffer& out);
void append_hex(std::string_view bytes, Buffer& out);
void append_uuid(std::string_view sixteen_bytes, Buffer& out);

constexpr int kMaxDepth = 500;

// Writes one JSON value without the space between its tokens, which keep their spelling. Returns false, having
// written nothing, unless `text` is valid JSON in UTF-8 that nests at most kMaxDepth deep.
[[nodiscard]] bool append_minified(std::string_view text, Buffer& out);

bool is_utf8(std::string_view bytes);

// The number of bytes at the start of `text` that a JSON string holds unescaped.
size_t plain_prefix(std::string_view text);
size_t plain_prefix_portable(std::string_view text);

}  // namespace tailrace::json
