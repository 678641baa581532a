#include "lib/sink/ownership.hpp"

namespace tailrace {
namespace {

int longest_fit(const std::vector<std::string>& prefixes, std::string_view id) {
  int longest = -1;
  for (const std::string& prefix : prefixes) {
    if (id.starts_with(prefix)) longest = std::max(longest, static_cast<int>(prefix.size()));
  }
  return longest;
}

}  // namespace

Ownership::Ownership(const std::optional<IndexInfo>& index, const std::string& writer) {
  made_by_tailrace_ = index && index->writers().is_object();
  if (!made_by_tailrace_) return;
  const auto& writers = index->writers().as_object();
  for (const auto& [name, entry] : writers) {
    // If the index has one writer, a state that has never written (a `verify` from elsewhere) takes that writer's view.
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
