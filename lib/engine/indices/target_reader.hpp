#pragma once

#include "lib/engine/indices/roster.hpp"
#include "lib/engine/routing/layout.hpp"

namespace tailrace {

// Reads what the sink holds for a target, which may be one index or a family. A family's ignored members are left out.
// The notes on IndexClient apply.
class TargetReader {
 public:
  TargetReader(IndexClient& client, const Layout& layout, std::stop_token stop)
      : client_{client}, layout_{layout}, stop_{std::move(stop)} {}

  void identify() { client_.identify(stop_); }
  bool is_family(const std::string& target) const { return tailrace::is_family(layout_.rules_of(target)); }

  // The index that holds this member. Outside a family, `member` is not used.
  std::optional<IndexInfo> find(const std::string& target, const std::string& member);
  // The fields that all the target's indices map alike.
  boost::json::object common_properties(const std::string& target);

  std::optional<uint64_t> count(const std::string& target, const boost::json::value& query);
  std::vector<StoredDocument> get(const std::string& target, const std::vector<DocumentRef>& refs,
                                  IndexClient::Content content);
  std::unique_ptr<Listing> list(const std::string& target, Search search, const std::string& place = kAnywhere);
  // The documents with these ids, under any routing and in any member that the place covers.
  std::set<DocumentRef> copies(const std::string& target, const std::string& place, const std::set<std::string>& ids);

 private:
  class TargetListing;

  const Roster& read_roster(const std::string& target);
  std::vector<StoredDocument> get_from_members(const std::string& target, const std::vector<DocumentRef>& refs,
                                               IndexClient::Content content);

  IndexClient& client_;
  const Layout& layout_;
  const std::stop_token stop_;
  std::map<std::string, Roster> rosters_;  // By target, as last read.
};

}  // namespace tailrace
