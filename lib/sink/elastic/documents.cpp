// Reads the documents that an index holds.

#include <fmt/core.h>

#include <boost/json/serialize.hpp>

#include "lib/config/values.hpp"
#include "lib/sink/elastic/indices.hpp"
#include "lib/sink/elastic/search.hpp"
#include "protocol/bulk_reply.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/json/write.hpp"

namespace tailrace {
namespace {

using boost::json::object;
using boost::json::serialize;

// Unless the index tells, these are the times that Amazon documents for a collection.
Clock::duration refresh_interval(const IndexInfo& index) try {
  return config::parse_duration(text_at(index.settings, "/index/refresh_interval"));
} catch (const SetupError&) {
  return text_at(index.settings, "/index/knn") == "true" ? 60s : 10s;
}

}  // namespace

search::Reply documents_in(http::Response response, const std::string& index, search::ReplyReader& reader) try {
  if (response.status != 200) throw DecodeError{bulk::describe_refusal(response.status, response.body)};
  return reader.read(std::move(response.body));
} catch (const DecodeError& error) {
  throw Outage{fmt::format("cannot read {}: {}", index, error.what())};
}

boost::json::value or_all(const boost::json::value& query) {
  if (!query.is_null()) return query;
  return object{{"match_all", object{}}};
}

bool ElasticIndices::refresh(const std::string& index, const std::stop_token& stop) {
  if (const Cluster& cluster = *client_.cluster(); cluster.is_collection()) {
    const auto found = find(index, stop);
    if (found) sleep_for(cluster.last_write.load() + 2 * refresh_interval(*found) - Clock::now(), stop);
    return found.has_value();
  }
  const auto answer = client_.ask("POST", path_of(index, "/_refresh"), {}, stop);
  // If one of several indices is missing, the others must not count as empty.
  if (answer.error_type() == "index_not_found_exception" && index.find(',') == index.npos) return false;
  if (at_path(answer.expect_success("refresh " + index), "/_shards/failed") != 0)
    throw Outage{fmt::format("some shards of {} were not refreshed", index)};
  return true;
}

std::optional<uint64_t> ElasticIndices::count(const std::string& index, const boost::json::value& query,
                                              const std::stop_token& stop) {
  if (!refresh(index, stop)) return 0;
  const auto answer = client_.ask("POST", path_of(index, "/_count"), serialize(object{{"query", or_all(query)}}), stop);
  if (answer.status == 400 && !query.is_null()) return std::nullopt;
  const auto* count = at_path(answer.expect_success("count the documents of " + index), "/count").if_int64();
  if (count == nullptr || at_path(answer.body, "/_shards/failed") != 0)
    throw Outage{fmt::format("some shards of {} were not counted", index)};
  return static_cast<uint64_t>(*count);
}

std::vector<StoredDocument> ElasticIndices::get(const std::string& index, const std::vector<DocumentRef>& refs,
                                                Content content, const std::stop_token& stop) {
  if (refs.empty()) return {};
  Buffer body;
  for (const DocumentRef& ref : refs) {
    body.append(body.empty() ? R"({"docs":[{"_id":)" : R"(},{"_id":)");
    json::append_string(ref.id, body);
    if (!ref.member.empty()) {
      body.append(R"(,"_index":)");
      json::append_string(ref.member, body);
    }
    if (ref.routing.empty()) continue;
    body.append(R"(,"routing":)");
    json::append_string(ref.routing, body);
  }
  body.append("}]}");
  // Without its source, a document includes its routing only if the request asks for it.
  const auto* request = content == Content::whole ? "/_mget" : "/_mget?_source=false&stored_fields=_routing";
  search::ReplyReader reader;
  const auto reply = documents_in(client_.call("POST", path_of(index, request), body.view(), stop), index, reader);
  if (reply.hits.size() != refs.size()) {
    throw Outage{fmt::format("{} answers for {} of {} documents", index, reply.hits.size(), refs.size())};
  }
  std::vector<StoredDocument> documents;
  documents.reserve(refs.size());
  for (const search::Hit& hit : reply.hits)
    documents.push_back({hit.found, std::string{hit.routing}, std::string{hit.source}});
  return documents;
}

}  // namespace tailrace
