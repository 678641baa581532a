// Lists the documents of an index, page by page.

#include <boost/json/serialize.hpp>
#include <future>

#include "lib/base/log.hpp"
#include "lib/base/log_scope.hpp"
#include "lib/sink/elastic/indices.hpp"
#include "lib/sink/elastic/search.hpp"

namespace tailrace {
namespace {

constexpr auto kKeepAlive = "10m";

// What the two ways to list share.
class SearchListing : public Listing {
 public:
  SearchListing(ElasticIndices& indices, SinkClient& sink, std::string index, Search search)
      : indices_{indices}, sink_{sink}, index_{std::move(index)}, search_{std::move(search)} {}

 protected:
  boost::json::object body_sorted_by(const char* field) const {
    return {{"query", or_all(search_.query)},
            {"size", search_.page_size},
            {"_source", search_.with_sources},
            {"sort", field}};
  }

  http::Response fetch(SinkClient& sink, const std::string& path, const boost::json::object& body,
                       const std::stop_token& stop) const {
    return sink.call({.method = "POST",
                      .path = path,
                      .body = boost::json::serialize(body),
                      .largest_response_bytes = search_.largest_page_bytes},
                     stop);
  }

  // Fills page_.
  search::Reply read_page(http::Response response) {
    if (response.status == 400 && response.body.find("max_result_window") != std::string::npos)
      throw AnswerTooLarge{fmt::format("index.max_result_window of {} is below {}", index_, search_.page_size)};
    const auto reply = documents_in(std::move(response), index_, reader_);
    page_.clear();
    for (const search::Hit& hit : reply.hits) page_.push_back({hit.id, hit.routing, hit.index, hit.source});
    return reply;
  }

  ElasticIndices& indices_;
  SinkClient& sink_;
  const std::string index_;
  const Search search_;
  search::ReplyReader reader_;
  std::vector<Listed> page_;
};

// Lists in the order of the ids, for a sink that has no scroll. Each page is a search of its own. The first slice has
// all the documents.
class PagesById final : public SearchListing {
 public:
  using SearchListing::SearchListing;

  std::span<Listed> next(const std::stop_token& stop) override {
    const auto after = std::exchange(last_id_, {});
    if (search_.slice > 0 || (after.empty() && !indices_.refresh(index_, stop))) return {};
    auto body = body_sorted_by("_id");
    if (!after.empty()) body["search_after"].emplace_array().emplace_back(after);
    read_page(fetch(sink_, path_of(index_, "/_search"), body, stop));
    // The last id may have further copies under other routings, so all of them are left to the next page.
    if (page_.size() == search_.page_size && page_.front().id != page_.back().id)
      std::erase_if(page_, [last = page_.back().id](const Listed& document) { return document.id == last; });
    last_id_ = page_.empty() ? after : page_.back().id;
    return page_;
  }
  bool has_begun() const override { return !last_id_.empty(); }

 private:
  std::string last_id_;
};

// A scroll shows the index as it was at the start. So after a full page, the next can be fetched while the caller
// works.
class Scroll final : public SearchListing {
 public:
  using SearchListing::SearchListing;
  Scroll(const Scroll&) = delete;
  ~Scroll() override;

  std::span<Listed> next(const std::stop_token& stop) override;
  bool has_begun() const override { return !id_.empty(); }

 private:
  std::optional<http::Response> fetch_first(const std::stop_token& stop);
  http::Response fetch_after(const std::string& id, const std::stop_token& stop);
  http::Response fetch_next(SinkClient& sink, const std::string& id, const std::stop_token& stop) const {
    return fetch(sink, "/_search/scroll", {{"scroll", kKeepAlive}, {"scroll_id", id}}, stop);
  }
  void fetch_ahead(const std::string& id);

  std::string id_;
  uint64_t unlisted_ = 0;
  std::optional<SinkClient> sink_ahead_;  // The caller goes on using the other one.
  std::stop_source stop_ahead_;
  std::future<http::Response> page_ahead_;
};

Scroll::~Scroll() {
  stop_ahead_.request_stop();
  if (page_ahead_.valid()) page_ahead_.wait();
  if (id_.empty()) return;
  try {
    const boost::json::object body{{"scroll_id", id_}};
    sink_.call("DELETE", "/_search/scroll", boost::json::serialize(body), TimeLimit{1s}.token());
  } catch (const std::exception& error) {
    log::debug("a scroll is left to expire: {}", error.what());
  }
}

std::span<Listed> Scroll::next(const std::stop_token& stop) {
  const auto id = std::exchange(id_, {});
  auto response = id.empty() ? fetch_first(stop) : fetch_after(id, stop);
  if (!response) return {};
  const search::Reply reply = read_page(std::move(*response));
  if (id.empty()) unlisted_ = reply.total;
  unlisted_ -= std::min<uint64_t>(unlisted_, page_.size());
  // If an answer is lost and the request is repeated, as on another node, the sink gives the page after that one.
  if (page_.empty() && unlisted_ > 0) throw Outage{fmt::format("a page of the documents of {} was lost", index_)};
  if (page_.size() == search_.page_size) fetch_ahead(std::string{reply.scroll_id});
  id_ = reply.scroll_id;
  return page_;
}

// Returns nothing if there is no such index.
std::optional<http::Response> Scroll::fetch_first(const std::stop_token& stop) {
  if (!indices_.refresh(index_, stop)) return std::nullopt;
  auto body = body_sorted_by("_doc");
  // Slices by id would cost the sink a pass over all ids for each page.
  if (search_.slices > 1) body["slice"] = {{"field", "_seq_no"}, {"id", search_.slice}, {"max", search_.slices}};
  return fetch(sink_, path_of(index_, "/_search?allow_partial_search_results=false&scroll=") + kKeepAlive, body, stop);
}

http::Response Scroll::fetch_after(const std::string& id, const std::stop_token& stop) {
  if (!page_ahead_.valid()) return fetch_next(sink_, id, stop);
  const std::stop_callback pass_on_stop{stop, [this] { stop_ahead_.request_stop(); }};
  return page_ahead_.get();
}

void Scroll::fetch_ahead(const std::string& id) {
  if (!sink_ahead_) sink_ahead_.emplace(sink_.cluster());
  stop_ahead_ = {};
  page_ahead_ = std::async(std::launch::async, [this, id, stop = stop_ahead_.get_token(), context = log::context()] {
    const log::Scope scope{context};
    return fetch_next(*sink_ahead_, id, stop);
  });
}

}  // namespace

std::unique_ptr<Listing> ElasticIndices::list(const std::string& index, Search search) {
  if (client_.cluster()->is_collection()) return std::make_unique<PagesById>(*this, client_, index, std::move(search));
  return std::make_unique<Scroll>(*this, client_, index, std::move(search));
}

}  // namespace tailrace
