#pragma once

#include "lib/base/json.hpp"
#include "lib/document/mapping.hpp"
#include "lib/sink/elastic/http.hpp"

namespace tailrace {

// Blocking calls to the sink, other than bulk requests. One thread at a time.
class SinkClient {
 public:
  struct Answer {
    long status = 0;
    boost::json::value body;
    std::string refusal;  // In words, where the status is not a success.

    std::string error_type() const { return text_at(body, "/error/type"); }
    // The body, or an Outage saying that we could not do `what`.
    const boost::json::value& expect_success(const std::string& what) const;
  };

  struct Product {
    SinkFlavour flavour = SinkFlavour::elasticsearch;
    std::string name;  // With its version.
  };

  // What the sink holds under a name.
  struct Index {
    std::string concrete;  // Behind an alias, the one that takes writes.
    std::string uuid;
    bool aliased = false;
    boost::json::value mappings;
    std::string idle_after;  // How long after a search it stops refreshing; empty for the default.

    // The states that write to it, as an object, if tailrace created it; else null.
    const boost::json::value& writers() const { return at_path(mappings, "/_meta/tailrace/writers"); }
  };

  explicit SinkClient(const SinkConfig& config) : config_{config}, pool_{config, 1} {}

  // These throw Outage for whatever may pass: no connection, 401, 403, 429, 5xx, a body that is not JSON.
  http::Response call(const char* method, const std::string& path, std::string_view body, const std::stop_token& stop);
  Answer ask(const char* method, const std::string& path, std::string_view body, const std::stop_token& stop);
  std::optional<Index> find_index(const std::string& name, const std::stop_token& stop);

  // The first contact. Here refused credentials or certificates are a SetupError.
  Product identify(const std::stop_token& stop);

 private:
  http::Response exchange(const http::Request& request, const std::stop_token& stop);

  const SinkConfig& config_;
  http::Pool pool_;
};

inline std::string path_of(std::string_view index, std::string_view rest = {}) {
  return ("/" + http::escape(index)).append(rest);
}

}  // namespace tailrace
