#pragma once

#include "lib/base/json_client.hpp"
#include "lib/document/mapping.hpp"
#include "lib/sink/elastic/http.hpp"

namespace tailrace {

// Makes blocking calls to the sink, other than bulk requests. Only one thread at a time may use it.
class SinkClient final : public JsonClient {
 public:
  struct Product {
    SinkFlavour flavour = SinkFlavour::elasticsearch;
    std::string name;  // With its version.
  };

  explicit SinkClient(const SinkConfig& config) : config_{config}, pool_{config, 1} {}

  // Call it first. Unlike the other calls, it throws SetupError if credentials or certificates are refused.
  Product identify(const std::stop_token& stop);
  void log_in(const std::stop_token& stop) override { identify(stop); }

  Answer ask(const char* method, const std::string& path, std::string_view body, const std::stop_token& stop) override;
  // Like ask(), but returns status 403 as an answer, not an Outage. It is for requests that a minimal role may lack the
  // privilege for.
  Answer ask_if_allowed(const char* method, const std::string& path, std::string_view body,
                        const std::stop_token& stop);
  // Like ask(), but leaves the body unparsed.
  http::Response call(const char* method, const std::string& path, std::string_view body, const std::stop_token& stop);

 private:
  http::Response exchange(const http::Request& request, const std::stop_token& stop);

  const SinkConfig& config_;
  http::Pool pool_;
};

}  // namespace tailrace
