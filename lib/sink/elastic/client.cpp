#include "lib/sink/elastic/client.hpp"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <sstream>

#include "protocol/bulk_reply.hpp"

namespace tailrace {
namespace {

using Failure = http::Response::Failure;

void throw_if_outage(http::Response& response) {
  if (response.failure != Failure::none) throw Outage{response.body};
  const long status = response.status;
  if (status == 401 || status == 403 || status == 408 || status == 429 || status >= 500) {
    throw Outage{bulk::describe_refusal(status, response.body)};
  }
}

boost::json::value parse_or_null(std::string_view text) {
  boost::json::error_code ignored;
  return boost::json::parse(text, ignored, {}, {.max_depth = 256});
}

JsonClient::Answer answer_in(http::Response& response) {
  JsonClient::Answer answer{response.status, parse_or_null(response.body)};
  if (answer.status / 100 != 2) answer.refusal = bulk::describe_refusal(response.status, response.body);
  return answer;
}

}  // namespace

// Tries each node once before it gives up.
http::Response SinkClient::exchange(const http::Request& request, const std::stop_token& stop) {
  const std::stop_callback wake{stop, [&] { pool_.wake(); }};
  size_t nodes_left = config_.nodes.size();
  pool_.start(0, request);
  while (!stop.stop_requested()) {
    for (auto& [connection, response] : pool_.wait(1s)) {
      if (response.failure == Failure::none || --nodes_left == 0) return std::move(response);
      pool_.start(0, request);
    }
  }
  pool_.cancel(0);
  throw Stopped{};
}

http::Response SinkClient::call(const char* method, const std::string& path, std::string_view body,
                                const std::stop_token& stop) {
  auto response = exchange({method, path, body}, stop);
  throw_if_outage(response);
  return response;
}

SinkClient::Answer SinkClient::ask(const char* method, const std::string& path, std::string_view body,
                                   const std::stop_token& stop) {
  auto response = call(method, path, body, stop);
  Answer answer = answer_in(response);
  if (!answer.body.is_structured()) {
    throw Outage{fmt::format("the answer to {} {} is HTTP {} and not JSON", method, path, response.status)};
  }

  return answer;
}

SinkClient::Answer SinkClient::ask_if_allowed(const char* method, const std::string& path, std::string_view body,
                                              const std::stop_token& stop) {
  auto response = exchange({method, path, body}, stop);
  if (response.status != 403) throw_if_outage(response);
  return answer_in(response);
}

SinkClient::Product SinkClient::identify(const std::stop_token& stop) {
  auto response = exchange({"GET", "/"}, stop);
  if (response.failure == Failure::certificate) {
    throw SetupError{"the sink's certificate is refused: " + response.body,
                     "set sink.ca_file to the CA that signed it, and use a host name that it holds"};
  }
  if (response.status == 401) {
    const auto who = config_.user.empty() ? std::string{"our credentials"} : "the user " + config_.user;
    throw SetupError{fmt::format("{} refuses {} (HTTP 401)", config_.nodes.front(), who),
                     "correct user and password, or api_key, under [sink]"};
  }
  // Amazon's serverless collections do not serve "/", and a role with few privileges may not be allowed to read it.
  if (!config_.aws_region.empty() && response.status == 404) return {SinkFlavour::opensearch_knn, "OpenSearch"};
  if (response.status == 403) return {};
  throw_if_outage(response);

  const auto root = parse_or_null(response.body);
  const auto version = text_at(root, "/version/number");
  if (version.empty()) {
    throw Outage{fmt::format("{} answers HTTP {}, but not as Elasticsearch or OpenSearch does", config_.nodes.front(),
                             response.status)};
  }
  if (text_at(root, "/version/distribution") != "opensearch") {
    unsigned major = 0;
    unsigned minor = 0;
    std::istringstream{version} >> major;
    std::istringstream{version.substr(version.find('.') + 1)} >> minor;
    const bool old = std::pair{major, minor} < std::pair{8U, 11U};
    return {old ? SinkFlavour::elasticsearch_old : SinkFlavour::elasticsearch, "Elasticsearch " + version};
  }
  const bool has_knn = exchange({"GET", "/_cat/plugins"}, stop).body.find("opensearch-knn") != std::string::npos;
  return {has_knn ? SinkFlavour::opensearch_knn : SinkFlavour::opensearch, "OpenSearch " + version};
}

}  // namespace tailrace
