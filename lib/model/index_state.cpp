#include "lib/model/index_state.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lib/config/family.hpp"

namespace tailrace {

std::string describe_drift(const std::string& target, const std::string& why) {
  return fmt::format("{}; run `tailrace verify --repair --index {}`", why, target);
}

std::vector<std::string> problems_of(const std::string& target, const IndexState& state) {
  std::vector<std::string> problems;
  if (!state.drift.empty()) problems.push_back(describe_drift(target, state.drift));
  if (!state.undeleted.empty()) problems.push_back(state.undeleted);
  for (const auto& [name, table] : state.tables) {
    if (!table.problem.empty()) problems.push_back(table.problem);
  }
  return problems;
}

bool has_mixed_rules(const IndexState& state) {
  return std::ranges::any_of(state.tables, [](const auto& table) { return table.second.fingerprint.empty(); });
}

std::string generation_name(const std::string& alias, unsigned number) {
  return fmt::format("{}-{:06}", alias, number);
}

std::string alias_of(const std::string& generation) { return generation.substr(0, generation.rfind('-')); }

unsigned generation_number(const std::string& alias, const std::string& name) {
  return has_generation_number(name) && alias_of(name) == alias
             ? static_cast<unsigned>(std::stoul(name.substr(alias.size() + 1)))
             : 0;
}

bool is_paused(const Pauses& pauses, const std::string& target) {
  return pauses.contains(kEveryIndex) || pauses.contains(target) ||
         (has_generation_number(target) && pauses.contains(alias_of(target)));
}

Pauses with_pause(Pauses pauses, const std::string& index, bool paused, const IndexStates& known) {
  if (index.empty()) return paused ? Pauses{kEveryIndex} : Pauses{};
  if (!paused && pauses.erase(kEveryIndex) > 0) {
    for (const auto& [target, state] : known) {
      if (!has_generation_number(target) || !known.contains(alias_of(target))) pauses.insert(target);
    }
  }
  if (paused) pauses.insert(index);
  if (!paused) pauses.erase(index);
  return pauses;
}

}  // namespace tailrace
