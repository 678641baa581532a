#include "lib/sink/elastic/client.hpp"

#include <fmt/core.h>

#include <boost/json/parse.hpp>

#include "lib/sink/index_client.hpp"
#include "protocol/bulk_reply.hpp"

namespace tailrace {
namespace {

using Failure = http::Response::Failure;

// A node that is this much slower than another is asked for its cluster when it is first needed.
constexpr auto kPatienceWithNodes = 3s;

void throw_if_outage(http::Response& response, const SinkConfig& config) {
  if (response.failure != Failure::none) throw Outage{response.body};
  const long status = response.status;
  if (status != 401 && status != 403 && status != 408 && status != 429 && status < 500) return;
  const bool may_be_policy = status == 403 && !config.aws_region.empty();
  throw Outage{bulk::describe_refusal(status, response.body) +
               (may_be_policy ? "; check the AWS key, sink.aws_region and the access policy" : "")};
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
      const bool is_the_nodes_fault = response.failure != Failure::none && response.failure != Failure::credentials &&
                                      response.failure != Failure::too_large;
      if (!is_the_nodes_fault || --nodes_left == 0) return std::move(response);
      pool_.start(0, request);
    }
  }
  pool_.cancel(0);
  throw Stopped{};
}

http::Response SinkClient::call(const http::Request& request, const std::stop_token& stop) {
  auto response = exchange(request, stop);
  if (response.failure == Failure::too_large) throw AnswerTooLarge{response.body};
  throw_if_outage(response, config_);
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
  if (response.status != 403) throw_if_outage(response, config_);
  return answer_in(response);
}

// The pool compares the nodes' clusters as it first reaches each.
void SinkClient::ask_all_nodes(const std::stop_token& stop) {
  const size_t nodes = config_.nodes.size();
  if (nodes < 2 || cluster_->has_asked_all_nodes) return;
  http::Pool pool{*cluster_, nodes};
  const std::stop_callback wake{stop, [&] { pool.wake(); }};
  for (size_t node = 0; node < nodes; ++node) pool.start(node, {"GET", "/"});
  std::optional<Clock::time_point> deadline;
  for (size_t ended = 0; ended < nodes && !(deadline && Clock::now() > *deadline);) {
    throw_if_stopped(stop);
    for (const auto& [node, response] : pool.wait(100ms)) {
      if (response.failure == Failure::other_cluster) throw SetupError{*response.mistake};
      if (response.failure == Failure::none && !deadline) deadline = Clock::now() + kPatienceWithNodes;
      ++ended;
    }
  }
  cluster_->has_asked_all_nodes = deadline.has_value();
}

void SinkClient::throw_if_refused(http::Response& response) const {
  if (response.mistake) throw SetupError{*response.mistake};
  if (response.status != 401 && response.status != 403) return;
  const auto refusal = bulk::describe_refusal(response.status, response.body);
  if (!config_.aws_region.empty()) {
    const auto mentions = [&](const char* words) { return lower_case(refusal).find(words) != std::string::npos; };
    if (response.status == 403 && !mentions("signature") && !mentions("security token") && !mentions("scoped")) return;
    throw SetupError{fmt::format("{} refuses our AWS key: {}", config_.nodes.front(), refusal),
                     "check the key, sink.aws_region, sink.aws_service and this machine's clock"};
  }
  if (response.status == 403) return;
  const auto who = config_.user.empty() ? std::string{"our credentials"} : "the user " + config_.user;
  throw SetupError{fmt::format("{} refuses {} (HTTP 401)", config_.nodes.front(), who),
                   "correct user and password, or api_key, under [sink]"};
}

Product SinkClient::identify(const std::stop_token& stop) {
  ask_all_nodes(stop);
  auto response = exchange({"GET", "/"}, stop);
  throw_if_refused(response);
  // Amazon's serverless collections do not serve "/", and a role with few privileges may not be allowed to read it.
  if (!config_.aws_region.empty() && (response.status == 403 || response.status == 404))
    return {SinkFlavour::opensearch_knn, cluster_->is_collection() ? "OpenSearch" : ""};
  if (response.status == 403) return {};
  throw_if_outage(response, config_);

  auto product = product_in(parse_or_null(response.body));
  if (!product) {
    throw Outage{fmt::format("{} answers HTTP {}, but not as Elasticsearch or OpenSearch does", config_.nodes.front(),
                             response.status)};
  }
  if (product->is_opensearch() && exchange({"GET", "/_cat/plugins"}, stop).body.find("-knn") != std::string::npos)
    product->flavour = SinkFlavour::opensearch_knn;
  return *product;
}

}  // namespace tailrace
