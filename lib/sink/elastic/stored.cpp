#include "lib/sink/elastic/stored.hpp"

#include <boost/json/serialize.hpp>

#include "lib/base/log.hpp"
#include "protocol/bulk_reply.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/json/write.hpp"
#include "protocol/search_reply.hpp"

namespace tailrace {
namespace {

using boost::json::object;
using boost::json::serialize;

constexpr auto kKeepAlive = "10m";
constexpr int kScrollPage = 2000;

search::Reply read_reply(http::Response& response, const std::string& index) try {
  if (response.status != 200) throw DecodeError{bulk::describe_refusal(response.status, response.body)};
  return search::read_reply(response.body);
} catch (const DecodeError& error) {
  throw Outage{fmt::format("cannot read {}: {}", index, error.what())};
}

int longest_fit(const std::vector<std::string>& prefixes, std::string_view id) {
  int longest = -1;
  for (const std::string& prefix : prefixes) {
    if (id.starts_with(prefix)) longest = std::max(longest, static_cast<int>(prefix.size()));
  }
  return longest;
}

}  // namespace

std::vector<StoredDocument> get_documents(SinkClient& sink, const std::string& index,
                                          const std::vector<DocumentRef>& refs, Content content,
                                          const std::stop_token& stop) {
  if (refs.empty()) return {};
  Buffer body;
  for (const DocumentRef& ref : refs) {
    body.append(body.empty() ? R"({"docs":[{"_id":)" : R"(},{"_id":)");
    json::append_string(ref.id, body);
    if (ref.routing.empty()) continue;
    body.append(R"(,"routing":)");
    json::append_string(ref.routing, body);
  }
  body.append("}]}");
  auto response = sink.call("POST", path_of(index, content == Content::whole ? "/_mget" : "/_mget?_source=false"),
                            body.view(), stop);
  auto reply = read_reply(response, index);
  if (reply.hits.size() != refs.size()) {
    throw Outage{fmt::format("{} answers for {} of {} documents", index, reply.hits.size(), refs.size())};
  }
  std::vector<StoredDocument> documents;
  documents.reserve(refs.size());
  for (search::Hit& hit : reply.hits) documents.push_back({hit.found, std::move(hit.routing), std::string{hit.source}});
  return documents;
}

Scroll::~Scroll() {
  if (id_.empty()) return;
  try {
    sink_.call("DELETE", "/_search/scroll", serialize(object{{"scroll_id", id_}}), TimeLimit{1s}.token());
  } catch (const std::exception& error) {
    log::debug("a scroll is left to expire: {}", error.what());
  }
}

std::vector<DocumentRef> Scroll::next(const std::stop_token& stop) {
  http::Response response;
  if (const auto id = std::exchange(id_, {}); id.empty()) {
    const auto refreshed = sink_.ask("POST", path_of(index_, "/_refresh"), {}, stop);
    if (refreshed.error_type() == "index_not_found_exception") return {};
    if (at_path(refreshed.expect_success("refresh " + index_), "/_shards/failed") != 0) {
      throw Outage{fmt::format("some shards of {} were not refreshed", index_)};
    }
    const object search{{"query", query_}, {"size", kScrollPage}, {"_source", false}, {"sort", "_doc"}};
    const auto path = path_of(index_, "/_search?allow_partial_search_results=false&scroll=") + kKeepAlive;
    response = sink_.call("POST", path, serialize(search), stop);
  } else {
    response =
        sink_.call("POST", "/_search/scroll", serialize(object{{"scroll", kKeepAlive}, {"scroll_id", id}}), stop);
  }
  auto reply = read_reply(response, index_);
  id_ = std::move(reply.scroll_id);
  std::vector<DocumentRef> refs;
  refs.reserve(reply.hits.size());
  for (search::Hit& hit : reply.hits) refs.push_back({std::move(hit.id), std::move(hit.routing)});
  return refs;
}

Ownership::Ownership(const std::optional<SinkClient::Index>& index, const std::string& writer) {
  made_by_tailrace_ = index && index->writers().is_object();
  if (!made_by_tailrace_) return;
  const object& writers = index->writers().as_object();
  for (const auto& [name, entry] : writers) {
    // A state that has never written, as for a `verify` from elsewhere, looks on as the only writer would.
    auto& prefixes = name == writer || (writer.empty() && writers.size() == 1) ? own_prefixes_ : other_prefixes_;
    const auto* listed = at_path(entry, "/id_prefixes").if_array();
    for (const auto& prefix : listed != nullptr ? *listed : boost::json::array{""})
      prefixes.push_back(text_at(prefix, ""));
  }
}

Ownership::Claim Ownership::claim(std::string_view id) const {
  if (!is_shared()) return Claim::ours;
  const int own = longest_fit(own_prefixes_, id);
  const int other = longest_fit(other_prefixes_, id);
  if (own > std::max(other, 0)) return Claim::ours;
  return own < 0 || other > own ? Claim::theirs : Claim::disputed;
}

}  // namespace tailrace
