#pragma once

#include <fmt/core.h>

#include <stop_token>
#include <string>

#include "lib/base/errors.hpp"
#include "lib/base/json.hpp"
#include "lib/base/percent.hpp"

namespace tailrace {

// Blocking requests to a server that speaks JSON over HTTP, for one thread at a time.
class JsonClient {
 public:
  struct Answer {
    long status = 0;
    boost::json::value body;
    std::string refusal;  // The server's own words, if the status is not a success.

    std::string error_type() const { return text_at(body, "/error/type"); }
    // Returns the body, or throws an Outage which says that we could not do `what`.
    const boost::json::value& expect_success(const std::string& what) const {
      if (status / 100 != 2) throw Outage{fmt::format("cannot {}: {}", what, refusal)};
      return body;
    }
  };

  virtual ~JsonClient() = default;

  // Makes the first contact. Throws SetupError if the credentials or the certificate are refused.
  virtual void log_in(const std::stop_token& stop) = 0;
  // Throws Outage for what may be temporary: no connection, 401, 403, 408, 429, 5xx, or a body that is not JSON.
  virtual Answer ask(const char* method, const std::string& path, std::string_view body,
                     const std::stop_token& stop) = 0;
};

// "/films/_mapping" from "films" and "/_mapping".
inline std::string path_of(std::string_view index, std::string_view rest = {}) {
  return ("/" + percent_encode(index)).append(rest);
}

}  // namespace tailrace
