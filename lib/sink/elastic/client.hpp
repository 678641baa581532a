#pragma once

#include "lib/base/json_client.hpp"
#include "lib/sink/elastic/http.hpp"
#include "lib/sink/elastic/product.hpp"

namespace tailrace {

// Makes blocking calls to the sink, other than bulk requests. Only one thread at a time may use it.
class SinkClient final : public JsonClient {
 public:
  explicit SinkClient(std::shared_ptr<Cluster> cluster) : cluster_{std::move(cluster)}, pool_{*cluster_, 1} {}
  explicit SinkClient(const SinkConfig& config) : SinkClient{std::make_shared<Cluster>(config)} {}

  const std::shared_ptr<Cluster>& cluster() const { return cluster_; }

  // Call it first. Unlike the other calls, it throws SetupError if credentials or certificates are refused, or if the
  // nodes are of different clusters.
  Product identify(const std::stop_token& stop);
  void log_in(const std::stop_token& stop) override { identify(stop); }

  Answer ask(const char* method, const std::string& path, std::string_view body, const std::stop_token& stop) override;
  // Like ask(), but returns status 403 as an answer, not an Outage. It is for requests that a minimal role may lack the
  // privilege for.
  Answer ask_if_allowed(const char* method, const std::string& path, std::string_view body,
                        const std::stop_token& stop);
  // Like ask(), but leaves the body unparsed.
  http::Response call(const char* method, const std::string& path, std::string_view body, const std::stop_token& stop) {
    return call({method, path, body}, stop);
  }
  http::Response call(const http::Request& request, const std::stop_token& stop);

 private:
  http::Response exchange(const http::Request& request, const std::stop_token& stop);
  void ask_all_nodes(const std::stop_token& stop);
  void throw_if_refused(http::Response& response) const;

  const std::shared_ptr<Cluster> cluster_;
  const SinkConfig& config_ = cluster_->config;
  http::Pool pool_;
};

}  // namespace tailrace
