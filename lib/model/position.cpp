#include "lib/model/position.hpp"

namespace tailrace {

SourcePosition SourcePosition::stored(boost::json::object members) {
  // Format 1 has the members of every kind of source, and leaves those of the other kinds empty.
  for (auto* member = members.begin(); member != members.end();) {
    const boost::json::value& value = member->value();
    const bool is_empty = value.is_null() || value == boost::json::array{} || value == boost::json::object{};
    member = is_empty ? members.erase(member) : member + 1;
  }
  SourcePosition position;
  if (!members.empty()) position.content_ = std::make_shared<const Holder<boost::json::object>>(std::move(members));
  return position;
}

bool SourcePosition::operator==(const SourcePosition& other) const {
  return content_ == other.content_ || (content_ && other.content_ && content_->equals(*other.content_));
}

SetupError SourcePosition::damaged(const char* key) {
  return {fmt::format("the checkpoint is damaged: \"{}\" cannot be read", key),
          "restore it from a backup, or remove it to start again with a backfill"};
}

}  // namespace tailrace
