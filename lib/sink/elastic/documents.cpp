// Reads the documents that an index holds.

#include <boost/json/serialize.hpp>

#include "lib/base/log.hpp"
#include "lib/config/values.hpp"
#include "lib/sink/elastic/indices.hpp"
#include "protocol/bulk_reply.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/json/write.hpp"
#include "protocol/search_reply.hpp"

namespace tailrace {
namespace {

using boost::json::object;
using boost::json::serialize;

constexpr auto kKeepAlive = "10m";

search::Reply read_reply(http::Response& response, const std::string& index) try {
  if (response.status != 200) throw DecodeError{bulk::describe_refusal(response.status, response.body)};
  return search::read_reply(response.body);
} catch (const DecodeError& error) {
  throw Outage{fmt::format("cannot read {}: {}", index, error.what())};
}

boost::json::value or_all(const boost::json::value& query) {
  if (!query.is_null()) return query;
  return object{{"match_all", object{}}};
}

// Unless the index tells, these are the times that Amazon documents for a collection.
Clock::duration refresh_interval(const IndexInfo& index) try {
  return config::parse_duration(text_at(index.settings, "/index/refresh_interval"));
} catch (const SetupError&) {
  return text_at(index.settings, "/index/knn") == "true" ? 60s : 10s;
}

// What the two ways to list share. It keeps the last page, because the sources point into that.
class SearchListing : public Listing {
 public:
  SearchListing(ElasticIndices& indices, SinkClient& sink, std::string index, Search search)
      : indices_{indices}, sink_{sink}, index_{std::move(index)}, search_{std::move(search)} {}

  std::string_view source(size_t at) const override { return reply_.hits.at(at).source; }

 protected:
  object body_sorted_by(const char* field) const {
    return {{"query", or_all(search_.query)},
            {"size", search_.page_size},
            {"_source", search_.with_sources},
            {"sort", field}};
  }

  std::vector<DocumentRef> fetch(const std::string& path, const object& body, const std::stop_token& stop) {
    std::exchange(response_, {});  // So that two pages are never held at once.
    response_ = sink_.call(
        {.method = "POST", .path = path, .body = serialize(body), .largest_response_bytes = search_.largest_page_bytes},
        stop);
    if (response_.status == 400 && response_.body.find("max_result_window") != std::string::npos)
      throw AnswerTooLarge{fmt::format("index.max_result_window of {} is below {}", index_, search_.page_size)};
    reply_ = read_reply(response_, index_);
    std::vector<DocumentRef> refs;
    refs.reserve(reply_.hits.size());
    for (search::Hit& hit : reply_.hits)
      refs.push_back({std::move(hit.id), std::move(hit.routing), std::move(hit.index)});
    return refs;
  }

  ElasticIndices& indices_;
  SinkClient& sink_;
  const std::string index_;
  const Search search_;
  http::Response response_;
  search::Reply reply_;
};

// Lists in the order of the ids, for a sink that has no scroll. Each page is a search of its own. The first slice has
// all the documents.
class PagesById final : public SearchListing {
 public:
  using SearchListing::SearchListing;

  std::vector<DocumentRef> next(const std::stop_token& stop) override {
    const auto after = std::exchange(last_id_, {});
    if (search_.slice > 0 || (after.empty() && !indices_.refresh(index_, stop))) return {};
    object body = body_sorted_by("_id");
    if (!after.empty()) body["search_after"].emplace_array().emplace_back(after);
    auto refs = fetch(path_of(index_, "/_search"), body, stop);
    // The last id may have further copies under other routings, so all of them are left to the next page.
    if (refs.size() == search_.page_size && refs.front().id != refs.back().id)
      std::erase_if(refs, [last = refs.back().id](const DocumentRef& ref) { return ref.id == last; });
    last_id_ = refs.empty() ? after : refs.back().id;
    return refs;
  }
  bool has_begun() const override { return !last_id_.empty(); }

 private:
  std::string last_id_;
};

class Scroll final : public SearchListing {
 public:
  using SearchListing::SearchListing;
  Scroll(const Scroll&) = delete;
  ~Scroll() override;

  std::vector<DocumentRef> next(const std::stop_token& stop) override;
  bool has_begun() const override { return !id_.empty(); }

 private:
  std::string id_;
};

}  // namespace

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

std::unique_ptr<Listing> ElasticIndices::list(const std::string& index, Search search) {
  if (client_.cluster()->is_collection()) return std::make_unique<PagesById>(*this, client_, index, std::move(search));
  return std::make_unique<Scroll>(*this, client_, index, std::move(search));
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
  auto response = client_.call("POST", path_of(index, request), body.view(), stop);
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
  std::vector<DocumentRef> refs;
  if (const auto id = std::exchange(id_, {}); id.empty()) {
    if (!indices_.refresh(index_, stop)) return {};
    object body = body_sorted_by("_doc");
    // Slices by id would cost the sink a pass over all ids for each page.
    if (search_.slices > 1)
      body["slice"] = object{{"field", "_seq_no"}, {"id", search_.slice}, {"max", search_.slices}};
    refs = fetch(path_of(index_, "/_search?allow_partial_search_results=false&scroll=") + kKeepAlive, body, stop);
  } else {
    refs = fetch("/_search/scroll", {{"scroll", kKeepAlive}, {"scroll_id", id}}, stop);
  }
  id_ = std::move(reply_.scroll_id);
  return refs;
}

}  // namespace tailrace
