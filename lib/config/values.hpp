// Parsers for the values inside a config's strings. Each throws a SetupError whose cause is worded to follow a key's
// name, as in "is not a duration".
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tailrace::config {

constexpr size_t kMaxFileBytes = 1 << 20;
constexpr size_t kMaxNameBytes = 255 - std::string_view{"-000001"}.size();

// Without its byte order mark.
std::string read_text_file(const std::filesystem::path& file);

// Fills in each ${NAME}. $${ stands for ${ itself.
std::string expand_environment(std::string_view text);

std::chrono::milliseconds parse_duration(std::string_view text);  // "500ms", "1.5s", "1h30m"
uint64_t parse_size(std::string_view text);                       // "4096", "512KiB", "4 MB"

// The name by which cctz loads a zone that is given by its name or as "+08:00".
std::string parse_timezone(const std::string& text);

bool is_index_name(std::string_view name);
// Returns the name, if an index can have it.
std::string checked_index_name(const std::string& name);

std::string_view trimmed(std::string_view text, std::string_view of = " \t\r\n");

}  // namespace tailrace::config
