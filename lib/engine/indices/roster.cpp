#include "lib/engine/indices/roster.hpp"

#include <fmt/format.h>

#include "lib/model/index_state.hpp"

namespace tailrace {
namespace {

constexpr size_t kMostIndicesInList = 10;

// Returns "" for an index that is no member.
std::string member_name(const IndexInfo& index, const std::string& family, bool is_generation,
                        const std::vector<const Rule*>& rules) {
  const bool is_numbered = has_generation_number(index.concrete);
  std::string name = is_numbered ? alias_of(index.concrete) : index.concrete;
  if (name == family) return "";
  // After a rollover, the alias writes to another index.
  const auto writes_to_it = [&](const std::string& alias) {
    return index.aliases.contains(alias) && at_path(index.aliases.at(alias), "/is_write_index") != false;
  };
  if (is_numbered && (is_generation || writes_to_it(name))) return name;
  // An index that was shrunk or restored has another name, but keeps its aliases.
  for (const auto& entry : index.aliases) {
    std::string alias{entry.key()};
    const auto fits = [&](const Rule* rule) { return rule->family && rule->family->pattern.fits(alias); };
    if (alias != family && can_name_member(alias) && at_path(entry.value(), "/is_write_index") == true &&
        std::ranges::any_of(rules, fits))
      return alias;
  }
  return is_numbered ? "" : name;
}

}  // namespace

std::optional<Roster> Roster::read(IndexClient& client, const std::string& target, bool is_generation,
                                   const std::vector<const Rule*>& rules, const std::stop_token& stop) {
  auto indices = client.behind(target, stop);
  if (!indices) return std::nullopt;
  const std::string family = is_generation ? alias_of(target) : target;
  Roster roster;
  for (IndexInfo& index : *indices) {
    if (index.uuid.empty()) index.uuid = index.concrete;
    const std::string name = member_name(index, family, is_generation, rules);
    auto& list = ignores(rules, name) ? roster.ignored : roster.members;
    if (name.empty() || list.contains(name)) {
      roster.others.push_back(std::move(index));
      continue;
    }
    for (const auto& alias : index.aliases) {
      if (generation_number(family, alias.key()) > generation_number(family, roster.generation))
        roster.generation = alias.key();
    }
    list.emplace(name, std::move(index));
  }
  return roster;
}

std::vector<std::string> Roster::indices(const std::string& place) const {
  std::vector<std::string> names;
  for (const auto& [member, index] : members) {
    if (place == kAnywhere || covers(place, member)) names.push_back(index.concrete);
  }
  return names;
}

std::optional<SetupError> Roster::unfit_for_writing(const std::string& alias) const {
  if (others.empty()) return std::nullopt;
  return SetupError{
      fmt::format("{} stands for {}, which is not a member of that family, so a row could have two documents", alias,
                  others.front().concrete),
      fmt::format("run `tailrace reindex {}`, with --swap if a generation waits, or take that index off the alias",
                  alias)};
}

std::vector<std::string> in_lists(const std::vector<std::string>& indices) {
  std::vector<std::string> lists;
  for (size_t at = 0; at < indices.size(); ++at)
    (at % kMostIndicesInList == 0 ? lists.emplace_back() : lists.back() += ',') += indices[at];
  return lists;
}

std::optional<uint64_t> count_in(IndexClient& client, const std::vector<std::string>& indices,
                                 const boost::json::value& query, const std::stop_token& stop) {
  uint64_t sum = 0;
  for (const std::string& list : in_lists(indices)) {
    const auto count = client.count(list, query, stop);
    if (!count) return std::nullopt;
    sum += *count;
  }
  return sum;
}

}  // namespace tailrace
