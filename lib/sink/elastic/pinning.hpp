#pragma once

#include <string>

#include "lib/sink/elastic/curl.hpp"

namespace tailrace::http {

// Makes the handle trust only the authority with this fingerprint, whose certificate the server has to send along with
// its own. The string must outlive the handle.
void pin_authority(CURL* handle, const std::string& fingerprint);

}  // namespace tailrace::http
