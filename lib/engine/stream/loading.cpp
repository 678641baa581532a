#include "lib/engine/stream/loading.hpp"

namespace tailrace {
namespace {

constexpr auto kLoadingKey = "loading";

struct LoadingPosition {
  Loading loading;

  bool operator==(const LoadingPosition&) const = default;
};

void each_member(LoadingPosition& position, auto&& visit) { visit(kLoadingKey, position.loading); }

}  // namespace

Loading Loading::stored_in(const SourcePosition& position) { return position.as<LoadingPosition>().loading; }

SourcePosition Loading::added_to(const SourcePosition& position) const {
  boost::json::object members = position.members();
  members[kLoadingKey] = RecordEncoder{}(*this);
  return SourcePosition::stored(std::move(members));
}

bool Loading::has_lost(const std::string& target, const IndexState& before, const IndexState& after) const {
  const auto index = indices.find(target);
  if (index == indices.end()) return false;
  if (index->second.uuid != after.uuid) return true;
  return before.members && !(after.members && std::ranges::includes(*after.members, *before.members));
}

}  // namespace tailrace
