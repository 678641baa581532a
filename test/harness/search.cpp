#include "test/harness/search.hpp"

#include <fmt/core.h>

#include "test/harness/proxies.hpp"
#include "test/harness/recorder.hpp"
#include "test/harness/server.hpp"

namespace tailrace::test {
namespace {

struct RecordingProxy {
  RecordingProxy(const std::string& url, const fs::path& folder) : recorder(folder), proxy(url) {
    proxy.on_any([this](const HttpRequest& request) {
      auto reply = proxy.forward(request);
      recorder.add(request, reply.status);
      return reply;
    });
  }

  Recorder recorder;
  HttpProxy proxy;
};

}  // namespace

Search::Search() : url_(environment("TAILRACE_TEST_SINK")) {
  if (!url_.empty()) return;
  url_ = fmt::format("http://127.0.0.1:{}", Server(environment("TAILRACE_TEST_SEARCH", "opensearch-3")).port());
}

std::string Search::url() const {
  const auto folder = environment("TAILRACE_TEST_RECORD");
  if (folder.empty()) return url_;
  static const RecordingProxy recording(url_, folder);
  return recording.proxy.url();
}

HttpReply Search::try_call(const std::string& method, const std::string& target, const std::string& body) const {
  return send_http(url_, {method, target, body});
}

Json Search::call(const std::string& method, const std::string& target, const std::string& body) const {
  const auto reply = try_call(method, target, body);
  if (reply.status / 100 != 2) {
    throw std::runtime_error(fmt::format("{} {} gave {}: {:.500}", method, target, reply.status, reply.body));
  }
  return reply.json();
}

Documents Search::documents(const std::string& index, const std::string& query) const {
  Documents found;
  try_call("POST", '/' + index + "/_refresh");
  const auto first =
      try_call("POST", '/' + index + "/_search?scroll=1m", R"({"size":5000,"sort":["_doc"],"query":)" + query + '}');
  // An index that is being created answers 503 for a moment.
  if (first.status == 404 || first.status == 503) return found;
  if (first.status != 200) throw std::runtime_error(fmt::format("cannot search {}: {:.500}", index, first.body));
  for (auto page = first.json();;) {
    const auto& hits = page["hits"]["hits"].items;
    for (const auto& hit : hits) found.push_back({hit["_id"].text, hit["_source"], hit["_routing"].text});
    const auto scroll_id = page["_scroll_id"].dump();
    if (hits.empty()) {
      try_call("DELETE", "/_search/scroll", fmt::format(R"({{"scroll_id":{}}})", scroll_id));
      return found;
    }
    page = call("POST", "/_search/scroll", fmt::format(R"({{"scroll":"1m","scroll_id":{}}})", scroll_id));
  }
}

int64_t Search::count(const std::string& index, const std::string& query) const {
  try_call("POST", '/' + index + "/_refresh");
  return call("POST", '/' + index + "/_count?ignore_unavailable=true", R"({"query":)" + query + '}')["count"].integer();
}

std::vector<std::string> Search::indices(const std::string& pattern) const {
  const auto reply = try_call("GET", "/_cat/indices/" + pattern + "?h=index&s=index&expand_wildcards=all&format=json");
  std::vector<std::string> names;
  if (reply.status == 404) return names;
  for (const auto& row : reply.json().items) names.push_back(row["index"].text);
  return names;
}

// By name, because Elasticsearch 8 refuses to delete by pattern.
void Search::remove(const std::string& pattern) const {
  for (const auto& index : indices(pattern)) call("DELETE", '/' + index);
}

}  // namespace tailrace::test
