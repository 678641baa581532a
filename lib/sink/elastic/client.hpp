#pragma once

#include "lib/base/json_client.hpp"
#include "lib/document/mapping.hpp"
#include "lib/sink/elastic/http.hpp"

namespace tailrace {

// Blocking calls to the sink, other than bulk requests. One thread at a time.
class SinkClient final : public JsonClient {
 public:
  struct Product {
    SinkFlavour flavour = SinkFlavour::elasticsearch;
    std::string name;  // With its version.
  };

  explicit SinkClient(const SinkConfig& config) : config_{config}, pool_{config, 1} {}

  // The first contact. Here refused credentials or certificates are a SetupError.
  Product identify(const std::stop_token& stop);
  void log_in(const std::stop_token& stop) override { identify(stop); }

  Answer ask(const char* method, const std::string& path, std::string_view body, const std::stop_token& stop) override;
  // Like ask(), for what a role that is enough for syncing may be denied: status 403 is an answer, and no Outage.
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
