// Reads what an index holds. Any answer that is not whole is an Outage, and never passes for missing documents.
#pragma once

#include "lib/model/job.hpp"
#include "lib/sink/elastic/client.hpp"

namespace tailrace {

struct StoredDocument {
  bool found = false;
  std::string routing;
  std::string source;
};

enum class Content { none, whole };

// As they are this instant, refreshed or not.
std::vector<StoredDocument> get_documents(SinkClient& sink, const std::string& index,
                                          const std::vector<DocumentRef>& refs, Content content,
                                          const std::stop_token& stop);

// Lists the documents that match a query, from a refresh at its start.
class Scroll {
 public:
  Scroll(SinkClient& sink, std::string index, boost::json::value query)
      : sink_{sink}, index_{std::move(index)}, query_(std::move(query)) {}
  Scroll(const Scroll&) = delete;
  ~Scroll();

  // Empty at the end. After an exception it starts again, as a page may have been lost.
  std::vector<DocumentRef> next(const std::stop_token& stop);
  bool is_open() const { return !id_.empty(); }

 private:
  SinkClient& sink_;
  const std::string index_;
  const boost::json::value query_;
  std::string id_;
};

// Whose documents an index holds, as far as one state can tell from the index's _meta.
class Ownership {
 public:
  enum class Claim { ours, theirs, disputed };

  Ownership(const std::optional<SinkClient::Index>& index, const std::string& writer);

  bool is_made_by_tailrace() const { return made_by_tailrace_; }
  bool is_shared() const { return !other_prefixes_.empty(); }
  // Among several writers, an id is that of the one with the longest prefix that fits it.
  Claim claim(std::string_view id) const;

 private:
  bool made_by_tailrace_ = false;
  std::vector<std::string> own_prefixes_;
  std::vector<std::string> other_prefixes_;
};

}  // namespace tailrace
