#include "lib/engine/indices/target_reader.hpp"

namespace tailrace {
namespace {

using boost::json::object;

// Up to this many, asking each member for each id is quicker than a search, which needs a refresh.
constexpr size_t kMostProbes = 10'000;

}  // namespace

// Lists a few indices at a time, and turns their concrete names into members.
class TargetReader::TargetListing final : public Listing {
 public:
  TargetListing(TargetReader& reader, std::string target, std::string place, Search search)
      : reader_{reader}, target_{std::move(target)}, place_{std::move(place)}, search_{std::move(search)} {}

  std::span<Listed> next(const std::stop_token& stop) override try {
    if (!has_begun_) begin();
    for (; !lists_.empty(); lists_.pop_back(), listing_.reset()) {
      if (!listing_) listing_ = reader_.client_.list(lists_.back(), search_);
      const auto page = listing_->next(stop);
      for (Listed& document : page) document.member = member_of(document.member);
      if (!page.empty()) return page;
    }
    return {};
  } catch (...) {
    has_begun_ = false;
    listing_.reset();
    throw;
  }

  bool has_begun() const override { return has_begun_; }

 private:
  std::string_view member_of(std::string_view concrete) const {
    return members_.empty() ? std::string_view{} : members_.at(std::string{concrete});
  }

  void begin() {
    lists_ = {target_};
    if (reader_.is_family(target_)) {
      const Roster& roster = reader_.read_roster(target_);
      for (const auto& [member, index] : roster.members) members_[index.concrete] = member;
      lists_ = in_lists(roster.indices(place_));
    }
    has_begun_ = true;
  }

  TargetReader& reader_;
  const std::string target_;
  const std::string place_;
  const Search search_;
  std::map<std::string, std::string> members_;  // By concrete index.
  std::vector<std::string> lists_;
  std::unique_ptr<Listing> listing_;
  bool has_begun_ = false;
};

const Roster& TargetReader::read_roster(const std::string& target) {
  auto roster = Roster::read(client_, target, layout_.is_generation(target), layout_.rules_of(target), stop_);
  return rosters_[target] = std::move(roster).value_or(Roster{});
}

std::optional<IndexInfo> TargetReader::find(const std::string& target, const std::string& member) {
  if (!is_family(target)) return client_.find(target, stop_);
  if (is_anywhere(member)) return std::nullopt;
  if (!layout_.is_generation(target)) return client_.find(member, stop_);
  const Roster& roster = rosters_[target].members.contains(member) ? rosters_[target] : read_roster(target);
  return roster.members.contains(member) ? client_.find(roster.members.at(member).concrete, stop_) : std::nullopt;
}

object TargetReader::common_properties(const std::string& target) {
  std::optional<object> common;
  for (const std::string& name : is_family(target) ? read_roster(target).indices(kAnywhere) : std::vector{target}) {
    const IndexInfo index = client_.find(name, stop_).value_or(IndexInfo{});
    const object& properties = object_at(index.mappings, "/properties");
    object alike;
    for (const auto& field : common ? *common : properties) {
      const auto* own = properties.if_contains(field.key());
      if (own != nullptr && *own == field.value()) alike.insert(field);
    }
    common = std::move(alike);
  }
  return common.value_or(object{});
}

std::optional<uint64_t> TargetReader::count(const std::string& target, const boost::json::value& query) {
  if (!is_family(target)) return client_.count(target, query, stop_);
  return count_in(client_, read_roster(target).indices(kAnywhere), query, stop_);
}

std::vector<StoredDocument> TargetReader::get(const std::string& target, const std::vector<DocumentRef>& refs,
                                              IndexClient::Content content) {
  if (!is_family(target)) {
    std::vector<DocumentRef> plain = refs;
    for (DocumentRef& ref : plain) ref.member.clear();
    return client_.get(target, plain, content, stop_);
  }
  // A document that is not found may be in a member that was made, or made again, since the roster was read.
  if (rosters_.contains(target)) {
    auto stored = get_from_members(target, refs, content);
    if (std::ranges::all_of(stored, &StoredDocument::found)) return stored;
  }
  read_roster(target);
  return get_from_members(target, refs, content);
}

std::vector<StoredDocument> TargetReader::get_from_members(const std::string& target,
                                                           const std::vector<DocumentRef>& refs,
                                                           IndexClient::Content content) {
  const Roster& roster = rosters_.at(target);
  std::vector<DocumentRef> asked;
  Places places;
  for (size_t at = 0; at < refs.size(); ++at) {
    const auto member = roster.members.find(refs[at].member);
    if (member == roster.members.end()) continue;
    asked.push_back({refs[at].id, refs[at].routing, member->second.concrete});
    places.push_back(at);
  }
  std::vector<StoredDocument> stored(refs.size());
  if (asked.empty()) return stored;
  auto answers = client_.get(target, asked, content, stop_);
  for (size_t at = 0; at < places.size(); ++at) stored[places[at]] = std::move(answers[at]);
  return stored;
}

std::unique_ptr<Listing> TargetReader::list(const std::string& target, Search search, const std::string& place) {
  if (!client_.list(target, {})) return nullptr;
  return std::make_unique<TargetListing>(*this, target, place, std::move(search));
}

std::set<DocumentRef> TargetReader::copies(const std::string& target, const std::string& place,
                                           const std::set<std::string>& ids) {
  std::set<DocumentRef> copies;
  if (is_family(target) && !has_routing(layout_.rules_of(target))) {
    const Roster& roster = read_roster(target);
    std::vector<DocumentRef> probes;
    for (const auto& [member, index] : roster.members) {
      if (probes.size() > kMostProbes || !(place == kAnywhere || covers(place, member))) continue;
      for (const std::string& id : ids) probes.push_back({id, "", member});
    }
    if (probes.size() <= kMostProbes) {
      const auto stored = get_from_members(target, probes, IndexClient::Content::none);
      for (size_t at = 0; at < probes.size(); ++at) {
        if (stored[at].found) copies.insert({probes[at].id, stored[at].routing, probes[at].member});
      }
      return copies;
    }
  }
  const auto listing =
      list(target, {.query = object{{"ids", object{{"values", boost::json::array(ids.begin(), ids.end())}}}}}, place);
  for (std::span<Listed> page; listing && !(page = listing->next(stop_)).empty();) {
    for (const Listed& document : page) {
      if (DocumentRef ref = document.ref(); ids.contains(ref.id)) copies.insert(std::move(ref));
    }
  }
  return copies;
}

}  // namespace tailrace
