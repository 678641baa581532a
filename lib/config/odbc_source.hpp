// A source whose URL is "odbc:" and a connection string. Errors never quote the string, as it may hold a password.
#pragma once

#include "lib/config/config.hpp"
#include "lib/config/url.hpp"

namespace tailrace::config {

class Section;

// What rules call the schema that the session starts in, since only the server knows its name.
inline const std::string kDefaultSchema = "default";

bool is_odbc_url(std::string_view url);
// Whether a text, such as a misplaced argument, has an ODBC URL or the part of one that holds a password.
bool holds_connection_string(std::string_view text);

SourceConfig parse_odbc_url(std::string_view url);
// Reads `dialect`, and refuses the keys that the driver would never see.
void read_odbc_keys(const Section& section, bool is_overridden, SourceConfig& source);
// The URL and the login, for a config that is being written.
Url url_of_odbc(const SourceConfig& source);

// The value of an attribute, or an empty text. `name` is in lower case.
std::string attribute_of(std::string_view connection, std::string_view name);
// ";NAME=value", escaped so that the value cannot end early.
std::string as_attribute(std::string_view name, std::string_view value);
// The values of attributes such as PWD and AccessToken.
std::vector<std::string> secrets_in(std::string_view connection);

}  // namespace tailrace::config
