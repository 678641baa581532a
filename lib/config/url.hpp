// Errors are worded as in values.hpp, and never quote the text: any part of a mistyped URL may be a password.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tailrace::config {

struct Address {
  std::string host;  // An IPv6 address is without its brackets.
  std::optional<uint16_t> port;
};

struct Url {
  std::string scheme;  // In lower case.
  std::string user;
  std::string password;
  Address address;
  std::string path;      // Decoded, with no slash at either end.
  std::string location;  // The URL with no credentials and no slash at the end.
};

Address parse_address(std::string_view text);
Url parse_url(std::string_view text);
// The URL of Elasticsearch in a deployment on Elastic Cloud.
std::string url_of_cloud_id(std::string_view id);
// Returns the lower-case hex digits of a SHA-256 fingerprint, which may be written with colons.
std::string parse_fingerprint(std::string text);

// Whether `name` is a URL or a connection string with a password, and no file in `folder` has that name.
bool is_url_in_place_of_file(std::string_view name, const std::filesystem::path& folder = {});

}  // namespace tailrace::config
