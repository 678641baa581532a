#include "lib/engine/indices/alias_swap.hpp"

#include <fmt/format.h>

#include "lib/sink/ownership.hpp"

namespace tailrace {

using Change = AliasChange::Kind;

AliasSwap::AliasSwap(IndexClient& client, std::string generation, std::vector<const Rule*> rules, std::stop_token stop)
    : client_{client},
      generation_{std::move(generation)},
      alias_{alias_of(generation_)},
      rules_{std::move(rules)},
      stop_{std::move(stop)},
      live_{Roster::read(client, alias_, false, rules_, stop_).value_or(Roster{})},
      fresh_{Roster::read(client, generation_, true, rules_, stop_).value_or(Roster{})} {}

std::vector<const IndexInfo*> AliasSwap::outgoing() const {
  std::vector<const IndexInfo*> indices;
  for (const auto& [member, index] : live_.members) indices.push_back(&index);
  for (const IndexInfo& index : live_.others) indices.push_back(&index);
  return indices;
}

// An index and an alias cannot have the same name.
bool AliasSwap::removes(const IndexInfo& outgoing) const {
  return outgoing.concrete == alias_ || fresh_.members.contains(outgoing.concrete);
}

void AliasSwap::require_replaceable(const std::string& writer, bool force) const {
  const auto single = involves_family() ? std::nullopt : client_.find(alias_, stop_);
  if (auto unfit = single ? unfit_for_writing(alias_, *single) : std::nullopt;
      unfit && (!force || single->is_data_stream))
    throw std::move(*unfit);
  if (force) return;
  for (const IndexInfo* index : single ? std::vector{&*single} : outgoing()) {
    if (index->concrete == alias_ || (is_family(rules_) && live_.members.contains(index->concrete))) {
      throw SetupError{
          fmt::format("{} is a plain index, and the swap removes it to put an alias in its place", index->concrete),
          "give --force to allow that"};
    }
    if (Ownership{*index, writer}.is_shared()) {
      throw SetupError{
          fmt::format("other states write to {} too, and the new generation would lack their documents", alias_),
          "give --force, and they fill it again once the alias has moved"};
    }
  }
}

bool AliasSwap::is_intact(const IndexState& state) const {
  if (!state.members) {
    const auto index = client_.find(generation_, stop_);
    return index && index->uuid == state.uuid && index->writers().is_object();
  }
  return fresh_.others.empty() && std::ranges::all_of(*state.members, [&](const auto& entry) {
           const auto& [member, uuid] = entry;
           return uuid.empty() || ignores(rules_, member) ||
                  (fresh_.members.contains(member) && fresh_.members.at(member).uuid == uuid);
         });
}

uint64_t AliasSwap::count_outgoing() const try {
  std::vector<std::string> names;
  for (const IndexInfo* index : outgoing()) names.push_back(index->concrete);
  return count_in(client_, involves_family() ? names : std::vector{alias_}, nullptr, stop_).value_or(0);
} catch (const Outage& outage) {
  throw Outage{
      fmt::format("{}, so it is not known what the swap would lose; --force swaps all the same", outage.what())};
}

uint64_t AliasSwap::count_incoming() const {
  const auto names = is_family(rules_) ? fresh_.indices(kAnywhere) : std::vector{generation_};
  return count_in(client_, names, nullptr, stop_).value_or(0);
}

// The aliases that every outgoing index has. They go to every incoming one.
boost::json::object AliasSwap::shared_aliases() const {
  const auto indices = outgoing();
  boost::json::object shared;
  if (indices.empty()) return shared;
  for (const auto& alias : indices.front()->aliases) {
    const std::string name{alias.key()};
    const auto has_it = [&](const IndexInfo* index) { return index->aliases.contains(name); };
    if (!live_.members.contains(name) && !fresh_.members.contains(name) && std::ranges::all_of(indices, has_it))
      shared[name].emplace_object() = object_at(alias.value(), "");
  }
  for (auto& alias : shared) alias.value().as_object().erase("is_write_index");
  return shared;
}

std::vector<AliasChange> AliasSwap::family_changes() const {
  std::vector<AliasChange> changes;
  const auto drop = [&](const IndexInfo& index, const std::string& alias) {
    if (index.aliases.contains(alias)) changes.push_back({Change::remove, index.concrete, alias});
  };
  for (const IndexInfo* index : outgoing()) {
    if (removes(*index)) changes.push_back({Change::remove_index, index->concrete});
    for (const auto& alias : removes(*index) ? boost::json::object{} : index->aliases) {
      if (alias.key() != live_.generation) drop(*index, alias.key());
    }
  }
  for (const auto& [member, index] : fresh_.ignored) drop(index, generation_);
  for (const auto& [member, index] : live_.ignored) {
    drop(index, live_.generation);
    changes.push_back({Change::add, index.concrete, generation_});
  }

  const boost::json::object shared = shared_aliases();
  const auto bring_in = [&](const std::string& own_alias, const IndexInfo& index) {
    // What the config declares wins over what the old index has.
    boost::json::object aliases = object_at(index.mappings, "/_meta/tailrace/aliases");
    if (const auto old = live_.members.find(own_alias); old != live_.members.end())
      aliases.insert(old->second.aliases.begin(), old->second.aliases.end());
    aliases.insert(shared.begin(), shared.end());
    aliases.erase(live_.generation);
    member_object(aliases, alias_);
    member_object(aliases, own_alias)["is_write_index"] = true;
    for (const auto& alias : aliases)
      changes.push_back({Change::add, index.concrete, alias.key(), object_at(alias.value(), "")});
  };
  for (const auto& [member, index] : fresh_.members) bring_in(member, index);
  for (const IndexInfo& index : fresh_.others) bring_in(alias_, index);
  return changes;
}

std::string AliasSwap::perform() {
  const auto single = is_family(rules_) ? std::nullopt : client_.find(generation_, stop_);
  if (single && !involves_family()) {
    const auto old = client_.find(alias_, stop_);
    client_.promote(*single, old, stop_);
    return old && old->aliased && old->concrete != generation_ ? old->concrete : "";
  }
  // A crash may have come between an earlier swap and the checkpoint.
  if (live_.generation == generation_) return "";
  if (single) client_.turn_refreshes_on(*single, stop_);
  client_.change_aliases(family_changes(), stop_);
  if (!live_.generation.empty()) return live_.generation;
  return live_.others.size() == 1 && !removes(live_.others.front()) ? live_.others.front().concrete : "";
}

}  // namespace tailrace
