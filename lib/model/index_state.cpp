#include "lib/model/index_state.hpp"

#include <fmt/core.h>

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

std::string generation_name(const std::string& alias, unsigned number) {
  return fmt::format("{}-{:06}", alias, number);
}

std::string alias_of(const std::string& generation) { return generation.substr(0, generation.rfind('-')); }

}  // namespace tailrace
