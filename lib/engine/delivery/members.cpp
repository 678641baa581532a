#include "lib/engine/delivery/members.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tailrace {

const Members::Member* Members::FamilyState::find(std::string_view member) const {
  const auto found = members.find(member);
  return found == members.end() ? nullptr : &found->second;
}

bool Members::FamilyState::has_room() const {
  const auto counts = [](const auto& entry) { return entry.second.refusal.empty(); };
  return members.size() < max_indices || static_cast<size_t>(std::ranges::count_if(members, counts)) < max_indices;
}

// A delete must not reach a member that does not exist, because the sink would create an index for it.
bool Members::FamilyState::has_no_index_for(const Action& action) const {
  const std::string_view name = action.address.member;
  if (action.verb == Verb::dismiss || (action.verb == Verb::erase && is_anywhere(name))) return true;
  const auto has_limit = [](const Rule* rule) { return rule->family && rule->family->ignore_older.count() > 0; };
  if (std::ranges::any_of(rules, has_limit) && ignores(rules, std::string{name})) return true;
  if (action.verb != Verb::erase) return false;
  const Member* member = find(name);
  return member != nullptr ? !member->exists : is_complete || !has_room();
}

Target& Members::target_of(const Target& family, const std::string& index) {
  return targets_.try_emplace({&family, index}, index, &family).first->second;
}

void Members::set_existing(const Target& family, std::vector<const Rule*> rules, const std::optional<Uuids>& existing) {
  const std::scoped_lock lock{mutex_};
  FamilyState& state = families_[&family];
  state.rules = std::move(rules);
  state.max_indices = SIZE_MAX;
  for (const Rule* rule : state.rules) {
    if (rule->family) state.max_indices = std::min(state.max_indices, rule->family->max_indices);
  }
  state.is_complete = existing.has_value();
  if (!existing) return;
  const size_t lost = std::erase_if(state.members, [&](const auto& entry) {
    const auto& [name, member] = entry;
    if (existing->contains(name)) return existing->at(name) != member.uuid;
    return member.exists || !member.refusal.empty() || ignores(state.rules, name);
  });
  if (lost > 0) family.forget_writes();
  for (const auto& [name, uuid] : *existing) state.members.try_emplace(name, Member{.uuid = uuid, .exists = true});
}

void Members::set_ready(const Target& family, const std::string& member, const std::string& index,
                        const std::string& uuid, bool is_alias) {
  const std::scoped_lock lock{mutex_};
  Target& target = target_of(family, index);
  target.is_alias = is_alias;
  Member& known = families_.at(&family).members[member];
  if (known.exists && known.uuid != uuid) family.forget_writes();
  known = {.target = &target, .uuid = uuid, .exists = true, .is_ready = true};
}

void Members::set_failed(const Target& family, const std::string& member) {
  const std::scoped_lock lock{mutex_};
  families_.at(&family).members[member].target = &target_of(family, member);
}

void Members::refuse(const Target& family, const std::string& member, std::string why) {
  const std::scoped_lock lock{mutex_};
  families_.at(&family).members[member] = {.refusal = std::move(why)};
}

void Members::set_all_unready(const Target& family) {
  const std::scoped_lock lock{mutex_};
  if (!families_.contains(&family)) return;
  for (auto& [name, member] : families_.at(&family).members) member.is_ready = false;
}

void Members::forget(const Target& family) {
  const std::scoped_lock lock{mutex_};
  families_.erase(&family);
}

bool Members::is_wanted(const Target& family, const std::string& member) const {
  const std::scoped_lock lock{mutex_};
  const auto state = families_.find(&family);
  if (state == families_.end()) return false;
  const Member* known = state->second.find(member);
  return known != nullptr ? !known->is_ready && known->refusal.empty() : state->second.has_room();
}

std::set<std::pair<const Target*, std::string>> Members::needed_by(const Actions& actions) const {
  std::set<std::pair<const Target*, std::string>> needed;
  if (!actions.has_members()) return needed;
  const std::scoped_lock lock{mutex_};
  for (size_t at = 0; at < actions.size(); ++at) {
    const Action action = actions[at];
    const auto state = families_.find(action.address.target);
    if (state == families_.end() || !is_sent(action.verb)) continue;
    const Member* member = state->second.find(action.address.member);
    const bool is_settled =
        member != nullptr ? member->is_ready || !member->refusal.empty() : !state->second.has_room();
    if (!is_settled && !state->second.has_no_index_for(action)) needed.emplace(state->first, action.address.member);
  }
  return needed;
}

Members::Placement Members::place(const Actions& actions) const {
  Placement result;
  const std::scoped_lock lock{mutex_};
  for (size_t at = 0; at < actions.size(); ++at) {
    const Action action = actions[at];
    const Address& address = action.address;
    const auto found = families_.find(address.target);
    if (found == families_.end()) {
      (address.member.empty() ? result.placed : result.unready).append(action);
      continue;
    }
    const FamilyState& state = found->second;
    const Member* member = state.find(address.member);
    if (state.has_no_index_for(action)) {
      result.placed.dismiss(address);
    } else if (action.verb == Verb::reject) {
      result.placed.append(action);
    } else if (member != nullptr && !member->refusal.empty()) {
      result.placed.reject(address, member->refusal);
    } else if (member != nullptr) {
      (member->is_ready ? result.placed : result.unready)
          .append(action, member->target != nullptr ? *member->target : *address.target);
    } else if (state.has_room()) {
      result.unready.append(action);
    } else {
      result.placed.reject(address, fmt::format("it belongs in {}, and the family has all that max_indices = {} allows",
                                                address.member, state.max_indices));
    }
  }
  return result;
}

}  // namespace tailrace
