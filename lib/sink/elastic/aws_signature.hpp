// Signature Version 4. libcurl has it too, but before version 8.4 it gets queries and suppressed headers wrong.
#pragma once

#include <string_view>
#include <vector>

#include "lib/config/config.hpp"
#include "lib/sink/elastic/credentials.hpp"

namespace tailrace::aws {

// Returns the header lines that sign this request now. The URL and the body are as they are sent.
std::vector<std::string> sign(const SinkConfig& sink, const Credentials& credentials, std::string_view method,
                              const std::string& url, std::string_view body);

}  // namespace tailrace::aws
